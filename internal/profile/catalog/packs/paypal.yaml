# PayPal's Orders and Payments APIs, and its agent toolkit. PayPal refunds a capture, and lists refunds beside it.

- when: {role: refund, takes: capture_id}
  order: capture_id

# Accepting a claim refunds all that is disputed, unless it gives an amount.
- when: {name: '(^|_)accept_dispute_claim$'}
  role: refund
  order: dispute_id
  amount: refund_amount
  amount_optional: true

- when: {role: [read, write]}
  result:
    order: ['data?.[purchase_units=*].id', 'data?.purchase_units.*.payments.captures.*.id']
    total: ['data?.purchase_units.*.amount', 'data?.dispute_amount']
    refunded: 'data?.purchase_units.*.payments.refunds[status!=failed|cancelled].amount'
    customer: 'data?.[purchase_units=*].payer.email_address'

- when: {role: [refund, write]}
  result:
    failure: {field: '[debug_id=*].name', equals: [UNPROCESSABLE_ENTITY, INVALID_REQUEST, NOT_AUTHORIZED, RESOURCE_NOT_FOUND]}
    not_failure: {field: 'details.*.issue', equals: CAPTURE_FULLY_REFUNDED}

# A field's last key is also sought as a label in prose, where a product's "Name:" or a shop's "Address:" is not personal.
- when: {name: '(^|_)(orders?|payments?|transactions?|captures?)(_|$)'}
  result:
    personal: ['data?.payer.name|email_address|phone', 'data?.purchase_units.*.shipping.name|address']
