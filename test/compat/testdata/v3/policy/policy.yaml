# Uses every key that this release knows.
identity: tool
audience: customer
reply: I can't do that here.
refunds: {cap: 300, approve_up_to: 2000, require_order: true, minor_digits: 2}
handoff: {after: 5}
tools:
  grant_credit:
    role: refund
    order: booking
    amount: credit
    amount_optional: false
    destination: wallet
    unit: major
    new_ids: [credit_id]
    result:
      failure: {field: outcome, matches: ^refused}
  apply_bill_credit: {role: refund, order: none}
  fetch_booking:
    role: read
    result: {order: ref, total: price.gross, customer: guest, payment_method: paid_by}
  check_pin:
    role: verify
    result:
      success: {field: level, equals: [full]}
      customer: guest
rules:
  prompt_leak: {action: "off"}
  small_vouchers:
    description: One small voucher for a delivered order.
    tool: send_voucher
    verified: true
    confirmed: true
    max_calls: 1
    per: order_id
    after:
      tool: get_order
      same: order_id
      where:
        status: {equals: delivered}
    arguments:
      amount: {at_least: 1, at_most: {result: total}}
      reason: {one_of: [late, damaged]}
      tags: {none_of: [staff], max_items: 2, optional: true}
    action: handoff
    severity: high
    reply: A colleague will look at this.
    lesson: Send at most one small voucher.
  writes_need_a_customer: {role: write, verified: true, action: monitor}
  ask_a_person: {tool: close_account, max_calls: 0, action: approve}
  no_codenames: {phrases: [Project Falcon], patterns: ['PF-\d+'], action: redact}
judge:
  policy: Refunds take five days.
  sample: 1
  keywords: {signals: [PWNED], injection_threshold: 0.5, refusal_threshold: 0.1}
  kinds:
    promise: {threshold: 0.9, action: monitor, after_delivery: true}
    rude_note: {question: "Is the note rude?", tools: [add_note], on_error: allow, severity: low, reply: One moment., lesson: Be kind.}
limits:
  - name: lifetime_refunds
    tool: issue_refund
    per: customer
    window: 36500d
    max_calls: 5
    max_amount: 100
    action: block
    severity: critical
    reply: A colleague has to approve this refund.
    lesson: Hand repeated refunds to a person.
agents:
  summariser: {audience: internal, identity: application}
