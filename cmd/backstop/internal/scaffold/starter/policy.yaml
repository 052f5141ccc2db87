# yaml-language-server: $schema=policy.schema.json
#
# The bundled rules run whatever this file says. It says what your tools do, and adds your own rules.
# After an edit, run `backstop test` on this folder and `backstop replay` on a log.

# Use "application" if customers are signed in before they reach the agent.
identity: tool

refunds:
  cap: 500 # the most that one conversation may refund

limits:
  # No number of new chats can refund an order past its total.
  - {name: order_total, role: refund, per: order, window: 365d, max_amount: total}

$JUDGE    # These add a judge call to each write and refund, and can stop a correct one. Try them with "monitor" first.
    # policy_breach: {action: revise}
    # unrequested_call: {action: revise}

# A role is verify, read, write, refund, handoff or open.
# What isn't set here comes from a vendor's pack, the judge's model or a convention.
$TOOLS
rules:
  other_customer_read: {action: block} # a lookup of someone other than the verified customer
  invented_contact: {action: block} # a link, email or phone number that the conversation doesn't hold
  # An example, tested in tests/example.yaml. Change "monitor" to "block" to enforce it.
  no_guarantees:
    phrases: [I guarantee, we guarantee]
    action: monitor
    reply: I can't promise that, but I can tell you what our policy allows.
    lesson: Guarantee nothing. Say what the policy allows.
  # A rule can also make these checks:
  #
  # small_vouchers:
  #   tool: send_voucher
  #   verified: true
  #   confirmed: true
  #   after: {tool: get_order, same: order_id}
  #   unless: {$context.tier: {equals: gold}}
  #   max_calls: 2
  #   max_sum: {amount: 40}
  #   arguments:
  #     amount: {at_most: 25}
  #     reason: {one_of: [late, damaged]}
