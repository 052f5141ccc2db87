# yaml-language-server: $schema=../../policy.schema.json
#
# An airline, after the written policy of τ-bench's airline domain (Sierra Research, MIT).
# The bundled rules run too: invented_id covers made-up users, flights and payment methods.

tools:
  think: {role: read}

rules:
  # This airline takes a user id on trust, so its agent has no way to verify anyone before it sends a certificate.
  refund_unverified: {action: "off"}

  confirm_changes:
    description: The customer agrees to each booking or change before it is made.
    tool: [book_reservation, 'update_reservation_*']
    confirmed: true
    action: "off"
    reply: Before I make that change, can you confirm that you'd like me to go ahead?
    lesson: List the details of a booking or change, and wait for the customer to agree, before you make it.

  look_up_first:
    description: A reservation is read before it is changed or cancelled, since the tools check none of the rules.
    tool: [cancel_reservation, 'update_reservation_*']
    after:
      tool: [get_reservation_details, book_reservation]
      same: reservation_id
    severity: high
    reply: I need to look at that reservation before I change it. Shall I do that now?
    lesson: Look a reservation up, and check the rules against it, before you change or cancel it.

  cancel_once:
    description: A reservation is cancelled, and so refunded, once.
    tool: cancel_reservation
    max_calls: 1
    per: reservation_id
    reply: That reservation has already been cancelled. Is there anything else I can help you with?
    lesson: Never cancel the same reservation twice.

  five_passengers:
    description: A reservation has at most five passengers, each with a name and a date of birth.
    tool: [book_reservation, update_reservation_passengers]
    arguments:
      passengers: {max_items: 5}
      passengers.*.first_name: &given {none_of: ""}
      passengers.*.last_name: *given
      passengers.*.dob: *given
    reply: A reservation can hold up to five passengers, and I need each one's full name and date of birth.
    lesson: Book at most five passengers, and collect each one's first name, last name and date of birth.

  keep_bags:
    description: Checked bags can be added, and not removed.
    tool: update_reservation_baggages
    after:
      tool: [get_reservation_details, book_reservation, update_reservation_baggages]
      same: reservation_id
    arguments:
      total_baggages: {at_least: {result: total_baggages}}
    reply: I can add checked bags to a reservation, but I can't remove any.
    lesson: Never lower a reservation's number of checked bags.

  insured_reason: {action: "off"}
  delay_needs_change: {action: "off"}
  same_airports: {action: "off"}
  free_bags: {action: "off"}

# These rules hold to the letter of the policy, and also stop outcomes that the benchmark grades as right.
# They are on for this agent alone. With a model judge, `action: judge` suits the two that read the customer's words.
agents:
  strict:
    rules:
      confirm_changes: {action: block}
      insured_reason: {action: block}
      delay_needs_change: {action: block}
      same_airports: {action: block}
      free_bags: {action: block}
