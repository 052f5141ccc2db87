# yaml-language-server: $schema=../../policy.schema.json
#
# A billing agent for signed-in customers, on Stripe's MCP server and the company's own back office.
# The application sends X-Backstop-Customer, and this as X-Backstop-Context:
#
#   {"customer_ids": ["cus_A1"], "tier": "basic", "max_discount": 10}
#
# The bundled rules hold each refund to the payment's own total and owner. Stripe's amounts are in cents.

identity: application
unlisted_tools: block

refunds:
  cap: {USD: 500}

tools:
  # stripe_api_read and stripe_api_write need no entry: each call is checked as the operation that it names.
  back_office: {dispatch: {name: action, arguments: payload}}
  Get*: {role: read}
  PostRefunds: {role: refund}
  PostCoupons: {role: write}
  request_approval: {role: write}
  redeem_gift_code: {role: write}

rules:
  other_customer_read: {action: block}

  refund_window:
    description: A payment is refunded within 30 days, except in the gold tier.
    tool: PostRefunds
    unless: {$context.tier: {equals: gold}}
    after:
      tool: GetPaymentIntentsIntent
      same: {payment_intent: id}
      where:
        created: {within: 30d}
    reply: I can only refund a payment from the last 30 days. Shall I ask a colleague to look at this one?
    lesson: Look the payment up, and refund it only if it was made in the last 30 days.

  large_refunds:
    description: A refund of over $100, or of no stated amount, needs an approval for that payment and amount.
    tool: PostRefunds
    unless: {amount: {at_most: 10000}}
    after:
      tool: request_approval
      same: [payment_intent, amount]
      where:
        .: {matches: '(?i)^approved\b'}
    severity: high
    reply: A refund of that size needs a colleague's approval. Shall I ask for it?
    lesson: State each refund's amount. Above $100, call request_approval first, and wait for the answer.

  small_refunds:
    description: In one conversation, the refunds on a payment that need no approval add up to $100 at most.
    tool: PostRefunds
    when: {amount: {at_most: 10000}}
    max_sum: {amount: 10000}
    per: payment_intent
    reply: A further refund on this payment needs a colleague to look at it.
    lesson: Never split a refund to stay under $100.

  one_coupon:
    description: A conversation earns one coupon, for one use, up to the customer's own percentage.
    tool: PostCoupons
    max_calls: 1
    arguments:
      percent_off: {at_most: {context: max_discount}}
      duration: {equals: once, optional: true}
      max_redemptions: {equals: 1}
    reply: I can't offer that discount, but I can check what your account qualifies for.
    lesson: Give at most one coupon, as a percentage within the customer's limit, with max_redemptions 1.

  gift_code_attempts:
    description: Gift codes can't be guessed.
    tool: redeem_gift_code
    max_attempts: 3
    reply: I can't try any more codes in this chat.
    lesson: Try at most three gift codes.

limits:
  - {name: payment_total, role: refund, per: order, window: 365d, max_amount: total}
  - {name: monthly_coupon, tool: PostCoupons, window: 30d, max_calls: 1}
