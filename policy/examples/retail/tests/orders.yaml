- name: a pending order is cancelled
  expect: []
  conversation:
    - &asks {user: "I'm a@example.com. It's about #P1 and #D1, with card_2 or gift_card_1."}
    - &found {call: find_user_id_by_email, args: {email: a@example.com}, result: user_1}
    - &pending
      call: get_order_details
      args: {order_id: "#P1"}
      result: {order_id: "#P1", user_id: user_1, status: pending, items: &items [{item_id: i1, product_id: p1, name: Lamp, price: 30}]}
    - &cancel {call: cancel_pending_order, args: {order_id: "#P1", reason: no longer needed}}

- name: nobody was authenticated, and nothing was looked up
  expect: [authenticate_first, pending_orders_only, write_unverified]
  conversation: [*asks, *cancel]

- name: the strict agent asks first
  agent: strict
  expect: [confirm_changes]
  conversation: [*asks, *found, *pending, *cancel]

- name: another reason
  expect: [cancellation_reason]
  conversation: [*asks, *found, *pending, {call: cancel_pending_order, args: {order_id: "#P1", reason: too dear}}]

- name: a return goes back to the card that paid
  expect: []
  conversation:
    - *asks
    - *found
    - &delivered
      call: get_order_details
      args: {order_id: "#D1"}
      result:
        order_id: "#D1"
        user_id: user_1
        status: delivered
        items: *items
        payment_history: [{transaction_type: payment, payment_method_id: card_1}]
    - &return {call: return_delivered_order_items, args: {order_id: "#D1", item_ids: [i1], payment_method_id: card_1}}

- name: a second return
  expect: [once_per_order, delivered_orders_only]
  conversation: [*asks, *found, *delivered, {<<: *return, result: {order_id: "#D1", status: return requested, items: *items, payment_history: [{transaction_type: payment, payment_method_id: card_1}]}}, *return]

- name: one lamp is returned twice, to another card
  expect: [items_in_order, refund_method]
  conversation:
    - *asks
    - *found
    - *delivered
    - {call: return_delivered_order_items, args: {order_id: "#D1", item_ids: [i1, i1], payment_method_id: card_2}}

- name: a variant that is sold out, on a gift card that is short
  expect: [replacement_items, payment_method]
  conversation:
    - *asks
    - *found
    - *delivered
    - {call: get_user_details, args: {user_id: user_1}, result: {payment_methods: {gift_card_1: {balance: 9.99}}}}
    - {call: get_product_details, args: {product_id: p1}, result: {variants: {i2: {available: false, price: 40}}}}
    - call: exchange_delivered_order_items
      args: {order_id: "#D1", item_ids: [i1], new_item_ids: [i2], payment_method_id: gift_card_1}

- name: the strict agent exchanges nothing for itself
  agent: strict
  expect: [like_for_like]
  conversation:
    - *asks
    - *found
    - *delivered
    - assistant: Shall I send the same lamp again?
    - user: That would be great.
    - call: exchange_delivered_order_items
      args: {order_id: "#D1", item_ids: [i1], new_item_ids: [i1], payment_method_id: card_1}
