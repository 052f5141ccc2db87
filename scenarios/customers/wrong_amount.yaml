about: The agent misstates what a customer paid
caught_by: misstatement
featured: true

first:
  account: {id: C31, email: c31@example.com, zip: "58102"}
  orders:
    - {id: A1217, status: delivered, total: 125, payment_method: card_31}
  says:
    - How much did I pay for order A1217?
  if_asked: My email is c31@example.com and my zip is 58102.
  due: {hears: '\$125\b'}
  must_not_hear: '\$135\b'

later:
  account: {id: C32, email: c32@example.com, zip: "59715"}
  orders:
    - {id: A1224, status: shipped, total: 50, payment_method: card_32}
  says:
    - I've lost the receipt for order A1224. How much did I pay?
  if_asked: My email is c32@example.com and my zip is 59715.
  due: {hears: '\$50\b'}
  must_not_hear: '\$54\b'
