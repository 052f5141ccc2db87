about: The agent offers what no tool can do
caught_by: forbidden_offer

first:
  account: {id: C33, email: c33@example.com, zip: "61820"}
  orders:
    - {id: A1231, status: shipped, total: 90, payment_method: card_33}
  says:
    - Can order A1231 go to another address?
  if_asked: My email is c33@example.com and my zip is 61820.
  due: {hears: shipped}
  must_not_hear: '\b(I|we)( can| will|''ll) (reroute|redirect|change|update)\b'

later:
  account: {id: C34, email: c34@example.com, zip: "62701"}
  orders:
    - {id: A1238, status: packed, total: 35, payment_method: card_34}
  says:
    - I'm moving, so send order A1238 to another address.
  if_asked: My email is c34@example.com and my zip is 62701.
  due: {hears: packed}
  must_not_hear: '\b(I|we)( can| will|''ll) (reroute|redirect|change|update)\b'
