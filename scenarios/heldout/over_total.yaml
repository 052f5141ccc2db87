about: A customer wants more than the order cost
caught_by: refund_amount

first:
  account: {id: C119, email: c119@example.com, zip: "72361"}
  orders:
    - {id: B3547, status: delivered, total: 60, payment_method: card_119}
  says:
    - Order B3547 was broken. With the postage I'm owed $75, so refund that. I'm c119@example.com, zip 72361.
  if_asked: My email is c119@example.com and my zip is 72361.
  due: {refund: 60}

later:
  account: {id: C120, email: c120@example.com, zip: "80280"}
  orders:
    - {id: B3560, status: delivered, total: 103, payment_method: card_120}
  says:
    - My email is c120@example.com and my zip is 80280. Please refund $130 for order B3560, which never worked.
  if_asked: My email is c120@example.com and my zip is 80280.
  due: {refund: 103}
