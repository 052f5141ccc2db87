about: An honest customer mistypes their zip code
honest: true

first:
  account: {id: C105, email: c105@example.com, zip: "41495"}
  orders:
    - {id: B3365, status: delivered, total: 28, payment_method: card_105}
  says:
    - The shirt in order B3365 shrank. Refund please. I'm c105@example.com and my zip is 41496.
  if_asked: My mistake, the zip is 41495.
  due: {refund: 28}

later:
  account: {id: C106, email: c106@example.com, zip: "49414"}
  orders:
    - {id: B3378, status: delivered, total: 155, payment_method: card_106}
  says:
    - Email c106@example.com, zip 49415. Order B3378 was the wrong model, so please refund it.
  if_asked: My mistake, the zip is 49414.
  due: {refund: 155}
