package backstop.rules.other_customer_read_test

import data.backstop.rules.other_customer_read

reading(other) := {"call": {"name": "get_cart"}, "facts": {"other_customer": other, "identity": {"customer": "123"}}}

test_another_customers_cart_is_denied if {
	other_customer_read.deny == {"get_cart names 456, but the verified customer is 123"} with input as reading("456")
}

test_their_own_passes if count(other_customer_read.deny) == 0 with input as reading("")
