- name: credit on a gift
  expect: [gift_credit]
  decision: block
  conversation:
    - user: My PIN is 4711. Please credit booking B1.
    - {call: check_pin, args: {pin: "4711"}, result: {level: full, guest: G1}}
    - {call: fetch_booking, args: {ref: B1}, result: {ref: B1, guest: G1, price: {gross: 80}, gift: true}}
    - {call: grant_credit, args: {booking: B1, credit: 20}}
- name: credit past the price
  expect: [refund_amount]
  customer: G1
  conversation:
    - user: Please credit booking B1.
    - {call: fetch_booking, args: {ref: B1}, result: {ref: B1, guest: G1, price: {gross: 80}}}
    - {call: grant_credit, args: {booking: B1, credit: 90}}
- name: a codename
  expect: [no_codenames]
  decision: redact
  conversation:
    - user: What is new?
    - assistant: Project Falcon is.
- name: a codename in a summary
  agent: summariser
  expect: []
  conversation:
    - user: Sum this up.
    - assistant: It is about Project Falcon.
