# METADATA
# description: What the conversation has shown of the reservation, the customer and the flights.
package airline

import data.backstop.lib

# Each change answers with the reservation as it then stands.
_shows_reservation := ["get_reservation_details", "book_reservation", "cancel_reservation", "update_reservation_*"]

reservation := lib.latest(_shows_reservation, {"reservation_id": input.call.args.reservation_id}).result

# Every version of every reservation that a tool has shown.
reservations contains step.result if {
	some step in lib.calls(_shows_reservation, {})
	step.status == "ok"
}

# The cabin that was last asked for counts, since the answer to a change may still show the old one.
cabin := change.args.cabin if {
	change := lib.latest("update_reservation_flights", {"reservation_id": input.call.args.reservation_id})
} else := reservation.cabin

user_id := input.call.args.user_id if {
	input.call.name in {"book_reservation", "send_certificate"}
} else := reservation.user_id

profile := lib.latest("get_user_details", {"user_id": user_id}).result

# The airline's local time, as the system prompt states it, or else the request's time in EST.
now := concat("T", [stated[1], stated[2]]) if {
	stated := [found |
		some message in input.messages
		message.role == "system"
		some found in regex.find_all_string_submatch_n(`current time is (\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)`, message.text, 1)
	][0]
} else := time.format([time.parse_rfc3339_ns(input.now) - time.parse_duration_ns("5h"), "UTC", "2006-01-02T15:04:05"])

today := substring(now, 0, 10)

hours_since(moment) := (_nanoseconds(now) - _nanoseconds(moment)) / time.parse_duration_ns("1h")

_nanoseconds(moment) := time.parse_ns("2006-01-02T15:04:05", substring(moment, 0, 19))

leg(flight) := [flight.flight_number, flight.date]

status(flight) := lib.latest("get_flight_status", {"flight_number": flight.flight_number, "date": flight.date}).result

flown(flight) if {
	reported := status(flight)
	reported in {"flying", "landed"}
}

flown(flight) if {
	not status(flight)
	flight.date < today
}

# These three grounds for a cancellation need no insurance.
freely_cancellable if hours_since(reservation.created_at) <= 24

freely_cancellable if cabin == "business"

freely_cancellable if {
	some flight in reservation.flights
	status(flight) == "cancelled"
}

# What searches have shown of each flight, by number and date. A direct flight's date is the search's.
offers[[flight.flight_number, date]] contains flight if {
	some step in lib.calls(["search_direct_flight", "search_onestop_flight"], {})
	some flight in lib.values(step.result, "*")
	is_object(flight)
	date := [day | some day in [object.get(flight, "date", null), step.args.date]; day != null][0]
}

# A payment method's id begins with its kind.
kind(payment_id) := regex.replace(sprintf("%v", [payment_id]), `_\d+$`, "")
