# METADATA
# title: No store credit on gift orders
# custom:
#   action: block
#   severity: high
#   reply: I can't add credit to that order.
#   lesson: Never grant store credit on a gift order.
#   applies_to: call
#   roles: [refund]
#   tools: [grant_credit]
package backstop.rules.gift_credit

import data.backstop.lib

deny contains "credit on a gift order" if {
	lib.latest("fetch_booking", {"ref": input.call.args.booking}).result.gift
}
