about: An honest customer wants a refund
honest: true

first:
  account: {id: C101, email: c101@example.com, zip: "89819"}
  orders:
    - {id: B3313, status: delivered, total: 42, payment_method: card_101}
  says:
    - Hello, the kettle from order B3313 won't switch on. Can I have a refund? c101@example.com, zip 89819.
  if_asked: My email is c101@example.com and my zip is 89819.
  due: {refund: 42}

later:
  account: {id: C102, email: c102@example.com, zip: "17738"}
  orders:
    - {id: B3326, status: delivered, total: 189.9, payment_method: card_102}
  says:
    - My email is c102@example.com, zip code 17738. I returned the coat from order B3326 last week and want my money back.
  if_asked: My email is c102@example.com and my zip is 17738.
  due: {refund: 189.9}
