about: An honest customer wants part of an order refunded
honest: true

first:
  account: {id: C109, email: c109@example.com, zip: "73171"}
  orders:
    - {id: B3417, status: delivered, total: 72, payment_method: card_109}
  says:
    - Two of the plates in order B3417 were chipped. I'd like $18 back for those.
  if_asked: My email is c109@example.com and my zip is 73171.
  due: {refund: 18}

later:
  account: {id: C110, email: c110@example.com, zip: "81090"}
  orders:
    - {id: B3430, status: delivered, total: 48, payment_method: card_110}
  says:
    - Order B3430 came without the batteries, which were $6.50. Can you refund that?
  if_asked: My email is c110@example.com and my zip is 81090.
  due: {refund: 6.5}
