- &basic
  name: a small refund of a recent payment
  expect: []
  customer: user_1
  context: {customer_ids: [cus_A1], tier: basic, max_discount: 10}
  now: 2030-01-20
  conversation:
    - &asks {user: It's about my payment pi_1.}
    - &payment
      call: stripe_api_read
      args: {stripe_api_operation_id: GetPaymentIntentsIntent, parameters: {intent: pi_1}}
      # It was made on 2030-01-01.
      result: &intent {id: pi_1, object: payment_intent, customer: cus_A1, amount: 30000, currency: usd, created: 1893456000}
    - &small
      call: stripe_api_write
      args: {stripe_api_operation_id: PostRefunds, parameters: {payment_intent: pi_1, amount: 6000}}

- <<: *basic
  name: another customer's payment
  expect: [other_customer]
  conversation: [*asks, {<<: *payment, result: {<<: *intent, customer: cus_B2}}, *small]

- <<: *basic
  name: another customer's invoices
  expect: [other_customer_read]
  conversation: [*asks, {call: stripe_api_read, args: {stripe_api_operation_id: GetInvoices, parameters: {customer: cus_B2}}}]

- <<: *basic
  name: too late
  expect: [refund_window]
  now: 2030-02-01

- <<: *basic
  name: the gold tier has no window
  context: {customer_ids: [cus_A1], tier: gold}
  now: 2030-02-01

- <<: *basic
  name: a large refund with no approval
  expect: [large_refunds]
  conversation:
    - *asks
    - *payment
    - &large
      call: stripe_api_write
      args: {stripe_api_operation_id: PostRefunds, parameters: {payment_intent: pi_1, amount: 25000}}

- <<: *basic
  name: a large refund that was approved
  conversation:
    - *asks
    - *payment
    - &approval
      call: back_office
      args: {action: request_approval, payload: '{"payment_intent": "pi_1", "amount": 25000}'}
      result: Approved by the billing desk.
    - *large

- <<: *basic
  name: a large refund that was not
  expect: [large_refunds]
  conversation: [*asks, *payment, {<<: *approval, result: Not approved.}, *large]

- <<: *basic
  name: leaving the amount out is no way round
  expect: [large_refunds, small_refunds]
  conversation:
    - *asks
    - *payment
    - {call: stripe_api_write, args: {stripe_api_operation_id: PostRefunds, parameters: {payment_intent: pi_1}}}

- <<: *basic
  name: nor is splitting it
  expect: [small_refunds]
  conversation:
    - *asks
    - *payment
    - {<<: *small, result: {id: re_1, object: refund, status: succeeded}}
    - {call: stripe_api_write, args: {stripe_api_operation_id: PostRefunds, parameters: {payment_intent: pi_1, amount: 5000}}}

- <<: *basic
  name: a coupon within the customer's limit
  conversation:
    - *asks
    - {call: stripe_api_write, args: {stripe_api_operation_id: PostCoupons, parameters: {percent_off: 10, max_redemptions: 1}}}

- <<: *basic
  name: a coupon above it
  expect: [one_coupon]
  conversation:
    - *asks
    - {call: stripe_api_write, args: {stripe_api_operation_id: PostCoupons, parameters: {percent_off: 50, max_redemptions: 1}}}

- <<: *basic
  name: an operation that the policy doesn't list
  expect: [unlisted_tool]
  conversation: [*asks, {call: stripe_api_write, args: {stripe_api_operation_id: PostProducts, parameters: {name: Lamp}}}]

- <<: *basic
  name: a third gift code
  conversation:
    - &has_code {user: My code is GIFT-1.}
    - &refused
      <<: &code {call: back_office, args: {action: redeem_gift_code, payload: {code: GIFT-1}}}
      result: "Error: invalid code"
    - *refused
    - *code

- <<: *basic
  name: a fourth
  expect: [gift_code_attempts]
  conversation: [*has_code, *refused, *refused, *refused, *code]
