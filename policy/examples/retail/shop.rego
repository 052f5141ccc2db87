# METADATA
# description: What the conversation has shown of the order and the customer that a call acts on.
package shop

import data.backstop.lib

# Each change answers with the order as it then stands.
order := lib.latest("*_order*", {"order_id": input.call.args.order_id}).result

profile := lib.latest(["get_user_details", "modify_user_address"], {"user_id": order.user_id}).result

variants(product_id) := lib.latest("get_product_details", {"product_id": product_id}).result.variants

paid_with contains entry.payment_method_id if {
	some entry in order.payment_history
	entry.transaction_type == "payment"
}

# Each item to be replaced, as the order has it, beside the id of its replacement.
swaps := [{"old": old, "new_id": input.call.args.new_item_ids[i]} |
	some i, id in input.call.args.item_ids
	old := [item | some item in order.items; item.item_id == id][0]
]
