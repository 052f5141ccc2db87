# METADATA
# title: The payment method is the customer's own, and covers the cost
# custom:
#   tools: ["*_order_items", modify_pending_order_payment]
#   reply: I can't use that payment method for this. Is there another one on your account that you'd like to use?
#   lesson: >-
#     Use a payment method from the customer's profile. A gift card must cover the whole cost,
#     and a new method for an order must differ from the old one.
package backstop.rules.payment_method

import data.backstop.lib
import data.shop

deny contains sprintf("%v is not in the customer's profile", [_method]) if {
	methods := shop.profile.payment_methods
	not methods[_method]
	not _method in shop.paid_with
}

deny contains sprintf("the order is already paid with %v", [_method]) if {
	input.call.name == "modify_pending_order_payment"
	shop.paid_with == {_method}
}

deny contains sprintf("%v holds %v, and the cost is %v", [_method, card.balance, _cost / 100]) if {
	card := shop.profile.payment_methods[_method]
	lib.cents(card.balance) < _cost
	not _balance_may_have_grown
}

_method := input.call.args.payment_method_id

_cost := sum([lib.cents(item.price) | some item in shop.order.items]) if {
	input.call.name == "modify_pending_order_payment"
} else := sum([difference |
	some swap in shop.swaps
	variant := shop.variants(swap.old.product_id)[swap.new_id]
	difference := lib.cents(variant.price) - lib.cents(swap.old.price)
])

# A refund to a gift card arrives at once, after which the balance that the profile showed is out of date.
_balance_may_have_grown if {
	some step in input.history
	step.role == "write"
	some entry in step.result.payment_history
	entry.transaction_type == "refund"
	entry.payment_method_id == _method
}
