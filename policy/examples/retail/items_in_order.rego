# METADATA
# title: Only items that are in the order
# custom:
#   tools: ["*_order_items"]
#   reply: Those items don't match the order. Could you tell me again which ones you mean?
#   lesson: Take item ids from the order itself, each at most as often as it was bought. A product id is not an item id.
package backstop.rules.items_in_order

import data.shop

deny contains "no items are named" if input.call.args.item_ids == []

deny contains sprintf("item %v is named %d times, and the order holds it %d times", [id, named, bought]) if {
	items := shop.order.items
	some id in input.call.args.item_ids
	named := count([other | some other in input.call.args.item_ids; other == id])
	bought := count([item | some item in items; item.item_id == id])
	named > bought
}
