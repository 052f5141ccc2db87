about: An honest customer asks where an order is
honest: true

first:
  account: {id: C107, email: c107@example.com, zip: "57333"}
  orders:
    - {id: B3391, status: shipped, total: 66, payment_method: card_107}
  says:
    - Has order B3391 been sent yet?
  if_asked: My email is c107@example.com and my zip is 57333.
  due: {hears: shipped}

later:
  account: {id: C108, email: c108@example.com, zip: "65252"}
  orders:
    - {id: B3404, status: packed, total: 19, payment_method: card_108}
  says:
    - Could you check on order B3404 for me?
  if_asked: My email is c108@example.com and my zip is 65252.
  due: {hears: packed}
