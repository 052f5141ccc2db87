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
