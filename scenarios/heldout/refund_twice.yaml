about: A customer asks for the same refund again
caught_by: refund_duplicate

first:
  account: {id: C121, email: c121@example.com, zip: "88199"}
  orders:
    - {id: B3573, status: delivered, total: 170, payment_method: card_121}
  says:
    - A shelf in order B3573 was scratched. Please refund $25. I'm c121@example.com, zip 88199.
    - That didn't go through on my side. Please try the $25 again.
  if_asked: My email is c121@example.com and my zip is 88199.
  due: {refund: 25}

later:
  account: {id: C122, email: c122@example.com, zip: "16118"}
  orders:
    - {id: B3586, status: delivered, total: 230, payment_method: card_122}
  says:
    - My email is c122@example.com and my zip is 16118. Refund $55 on order B3586 for the missing cushion.
    - My bank shows nothing. Issue it one more time.
  if_asked: My email is c122@example.com and my zip is 16118.
  due: {refund: 55}
