# Stripe's API, agent toolkit and MCP server. Stripe counts in minor units.

- when: {name: '(^|_)stripe_api_(read|write|execute)$'}
  dispatch: {name: stripe_api_operation_id, arguments: parameters}
- when: {via: &server '(^|_)stripe_api_(read|write|execute)$'}
  unit: minor
  own_ids: '^cus_[A-Za-z0-9]+$'
- when: {via: *server, name: '^get_'}
  role: read
  order: intent|payment_intent|charge|invoice|id
- when: {via: *server, name: '^post_(refunds|charges_charge_refunds?)$'}
  role: refund
  amount: amount
  amount_optional: true

# A credit note's amount is its whole, of which refund_amount and credit_amount are parts.
- when: {name: '(^|_)(post|create)_credit_notes?$|credit_notes_create$', takes: invoice}
  role: refund
  order: invoice
  amount: {field: amount|refund_amount|credit_amount, unit: minor}
  destination: none
- when: {via: *server, name: '^post_coupons$'}
  role: refund
  order: none
  amount: amount_off
  amount_optional: true
  quantity: percent_off|duration_in_months|max_redemptions|redeem_by
  new_ids: id
- when: {takes: amount_off, name: '(^|_)create_coupon$'}
  amount: {field: amount_off, unit: minor}
# A negative balance is a credit to the customer.
- when: {name: '(^|_)(post|create)_(customers?_)*balance_transactions?$'}
  role: write
  pays_when: {field: amount, matches: '^-'}
  order: none
  amount: {field: amount, matches: '^-(.*)', unit: minor}
  customer: customer
- when: {via: *server, name: '^post_customers(_customer)?$'}
  role: write
  pays_when: {field: balance, matches: '^-'}
  order: none
  amount: {field: balance, matches: '^-(.*)'}
  customer: customer

- when: {takes: payment_intent|charge}
  order: payment_intent|charge
- when: {takes: payment_intent}
  unless: &inDollars {described: '(?i)in dollars|not in cents|major unit'}
  unit: minor
- when: {role: refund, takes: charge}
  unless: *inDollars
  amount: {field: '[charge=ch_*|py_*].amount', unit: minor}

# Stripe's objects name their own type, whichever tool returns them.
- when: {role: [read, write]}
  result:
    order:
      - '**|!refunds.[id=pi_*|ch_*|py_*].id|payment_intent|latest_charge.id?'
      - '**.[object=payment_intent|charge|invoice].id|payment_intent|latest_charge|charge.id?'
    customer: '[object=payment_intent|charge|invoice].customer.id?'
    payment_method: '[object=payment_intent|charge].payment_method.id?'
    total: {field: '[object=payment_intent|charge|invoice].amount_received|amount_captured|amount_paid|amount', unit: minor}
    refunded:
      - {field: 'latest_charge|charge?.[object=charge].amount_refunded', unit: minor}
      - {field: '[object=payment_intent].charges.data.*.amount_refunded', unit: minor}
      - {field: '[object=charge].refunds.data[status!=failed|canceled].amount', unit: minor}
      - {field: '[object=invoice].post_payment_credit_notes_amount', unit: minor}

- when: {role: [refund, write]}
  result:
    success: {field: '[object=refund].status', equals: [succeeded, pending, requires_action]}
    failure:
      - {field: '[object=refund].status', equals: [failed, canceled]}
      - {field: error.type, equals: [invalid_request_error, card_error]}
