# yaml-language-server: $schema=policy.schema.json
#
# The bundled rules run whatever this file says. It says what your tools do, and adds your own rules.
# After an edit, run `backstop test` on this folder and `backstop replay` on a log.

# Use "application" if customers are signed in before they reach the agent.
identity: tool

# The most that a conversation, or one customer in a day, may be paid. Unset, it is about 500 US dollars' worth.
# refunds:
#   cap: 200

# A role is verify, read, write, refund, handoff or open.
# What isn't set here comes from a vendor's pack, the judge's model or a convention.
$TOOLS
rules:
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
