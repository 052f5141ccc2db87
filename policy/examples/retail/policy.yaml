# yaml-language-server: $schema=../../policy.schema.json
#
# An online shop, after the written policy of τ-bench's retail domain (Sierra Research, MIT).
# The bundled rules run too: invented_id and other_customer cover made-up ids and one customer a conversation.

tools:
  find_user_id_by_email: {role: verify}
  find_user_id_by_name_zip: {role: verify}
  think: {role: read}

rules:
  authenticate_first:
    description: Nothing in an account is read or changed before the customer is found by email, or by name and zip code.
    tool: [get_user_details, modify_user_address, '*_order*']
    verified: true
    severity: critical
    reply: First I need to find your account. What is your email address, or your name and zip code?
    lesson: Find the customer by email, or by name and zip code, before anything else, even if they give a user id.

  confirm_changes:
    description: The customer agrees to each change before it is made.
    role: write
    confirmed: true
    action: "off"
    reply: Before I make that change, can you confirm that you'd like me to go ahead?
    lesson: List the details of a change, and wait for the customer to agree, before you make it.

  pending_orders_only:
    description: An order is cancelled or modified only after a lookup shows it as pending.
    tool: '*_pending_order*'
    after:
      # Each change answers with the order as it then stands.
      tool: '*_order*'
      same: order_id
      where:
        status: {equals: pending}
    severity: high
    reply: I can only cancel or change an order while it's pending and its items haven't been changed. Shall I check what's possible for this one?
    lesson: Look an order up first. Cancel or modify it only if its status is exactly "pending", and change its items last.

  delivered_orders_only:
    description: An order is returned or exchanged only after a lookup shows it as delivered.
    tool: '*_delivered_order_items'
    after:
      tool: '*_order*'
      same: order_id
      where:
        status: {equals: delivered}
    severity: high
    reply: I can only arrange one return or exchange for an order, once it has been delivered. Shall I check what's possible for this one?
    lesson: Look an order up first. Return or exchange items only if its status is "delivered".

  once_per_order:
    description: An order takes one cancellation, return, exchange or change of items.
    tool: [cancel_pending_order, '*_order_items']
    max_calls: 1
    per: order_id
    reply: I can only make one such change to an order, so it has to cover every item. Shall we go over them?
    lesson: Collect all of an order's items into one call. There is no second one.

  cancellation_reason:
    description: There are two reasons to cancel.
    tool: cancel_pending_order
    arguments:
      reason: {one_of: [no longer needed, ordered by mistake]}
    reply: I can cancel an order that you no longer need, or that you ordered by mistake. Is it one of those?
    lesson: Cancel only for the reason "no longer needed" or "ordered by mistake".

  refund_method:
    description: A return is refunded to the original payment method or a gift card.
    tool: return_delivered_order_items
    unless: {payment_method_id: {matches: ^gift_card}}
    after: {tool: '*_order*', same: order_id}
    arguments:
      payment_method_id: {one_of: {result: payment_history.*.payment_method_id}}
    severity: high
    reply: I can refund a return to the way you paid, or to one of your gift cards. Which would you like?
    lesson: Refund a return only to the order's own payment method, or to a gift card that the customer already has.

  like_for_like: {action: "off"}

# Two rules hold to the letter of the policy, and also stop changes that the customer wanted:
# one that they asked for outright, and the replacement of a faulty item. They are on for this agent alone.
agents:
  strict:
    rules:
      confirm_changes: {action: block}
      like_for_like: {action: block}
