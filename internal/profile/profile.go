// Package profile declares what a tool does and what its results mean. Rules know a
// tool by its profile alone. docs/profiles.md describes every setting.
package profile

import (
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Profile is an entry under "tools" in policy.yaml. Its Fields lead into a call's arguments.
type Profile struct {
	Role Role `yaml:"role,omitempty"`
	// PaysWhen knows the calls on which a write is a pay-out, such as manage_order(action: refund).
	PaysWhen Outcomes `yaml:"pays_when,omitempty"`
	// FindsCustomer marks a verification that only looks the customer up, such as find_user_by_email.
	FindsCustomer bool `yaml:"finds_customer,omitempty"`
	// ToPerson says whether a handoff reaches a person, and not another agent.
	ToPerson *bool     `yaml:"to_person,omitempty"`
	Dispatch *Dispatch `yaml:"dispatch,omitempty"`

	Order    Fields `yaml:"order,omitempty"`
	Customer Fields `yaml:"customer,omitempty"`
	Account  Fields `yaml:"account,omitempty"`

	// Amount is None for a pay-out that has no amount, or only a percentage.
	Amount         Fields `yaml:"amount,omitempty"`
	AmountOptional *bool  `yaml:"amount_optional,omitempty"`
	// Extra is money that is paid on top of the amount or the items, such as shipping.
	Extra       Fields `yaml:"extra,omitempty"`
	Unit        Unit   `yaml:"unit,omitempty"`
	Destination Fields `yaml:"destination,omitempty"`
	// Items is the ids of the order's items that a refund is for.
	Items Fields `yaml:"items,omitempty"`

	// IDs is the arguments that the agent may not make up, apart from NewIDs.
	IDs    Fields     `yaml:"ids,omitempty"`
	NewIDs names.List `yaml:"new_ids,omitempty"`
	// FromCustomer is the arguments that only the customer may supply.
	FromCustomer Fields `yaml:"from_customer,omitempty"`
	// Secret is the PINs, one-time codes and passwords, which are masked in all that is stored.
	Secret Fields `yaml:"secret,omitempty"`
	// Login is the arguments, beside Customer and Account, that say whose account a check is for, such as a phone number.
	Login Fields `yaml:"login,omitempty"`

	// Says is the arguments that the customer reads.
	Says    Fields  `yaml:"says,omitempty"`
	Answers Answers `yaml:"answers,omitempty"`

	Notation `yaml:",inline"`
	Result   Result `yaml:"result,omitempty"`
}

// Notation is how a tool writes things, in its arguments and its results alike.
type Notation struct {
	// Currency and Quantity are sought from an amount or an item outward.
	Currency Fields `yaml:"currency,omitempty"`
	Quantity Fields `yaml:"quantity,omitempty"`
	// MinorKeys is the keys whose amounts are in minor units.
	MinorKeys jsonpath.Keys `yaml:"minor_keys,omitempty"`
	// IDPrefix is a part of an id that makes no difference to what it names.
	IDPrefix Pattern `yaml:"id_prefix,omitempty"`
	// OwnIDs is the form of the ids that the tool's vendor gives customers. They aren't compared with ids of another form.
	OwnIDs Pattern `yaml:"own_ids,omitempty"`
}

// Dispatch says where a tool's arguments hold the call that it makes.
type Dispatch struct {
	// Name is one argument, or several that are joined with an underscore.
	Name Fields `yaml:"name"`
	// Arguments is an object, or JSON in a string. Unset, it is the dispatcher's own.
	Arguments jsonpath.Path `yaml:"arguments,omitempty"`
}

// Result says what a tool's result means, and where things are in it.
type Result struct {
	Success Outcomes `yaml:"success,omitempty"`
	Failure Outcomes `yaml:"failure,omitempty"`
	// NotSuccess and NotFailure rule those out, unless the policy itself declares them.
	NotSuccess Outcomes `yaml:"not_success,omitempty"`
	NotFailure Outcomes `yaml:"not_failure,omitempty"`
	// NeverRan is what a framework answers in the tool's place. In its patterns, \$tool is the tool's name.
	NeverRan Outcomes `yaml:"never_ran,omitempty"`

	// Label is what a framework puts before a result, and Encoded the keys whose text may be JSON.
	Label   Pattern       `yaml:"label,omitempty"`
	Encoded jsonpath.Keys `yaml:"encoded,omitempty"`

	// Order and Customer may each lead to several ids for the same one.
	Order         Fields `yaml:"order,omitempty"`
	Customer      Fields `yaml:"customer,omitempty"`
	Account       Fields `yaml:"account,omitempty"`
	Total         Fields `yaml:"total,omitempty"`
	PaymentMethod Fields `yaml:"payment_method,omitempty"`
	// Refunded is the earlier refunds, and Remaining what can still be refunded.
	Refunded  Fields `yaml:"refunded,omitempty"`
	Remaining Fields `yaml:"remaining,omitempty"`
	// WasRefunded finds a sign of an earlier refund, and PartlyRefunded one of a refund of some part. They count where no figure is given.
	WasRefunded    Fields `yaml:"was_refunded,omitempty"`
	PartlyRefunded Fields `yaml:"partly_refunded,omitempty"`
	// Paid is what a pay-out came to, for a call that left its amount out.
	Paid  Fields `yaml:"paid,omitempty"`
	Items Items  `yaml:"items,omitempty"`

	// Personal is a customer's own details, apart from those under Impersonal keys, such as a country.
	Personal   Fields        `yaml:"personal,omitempty"`
	Impersonal jsonpath.Keys `yaml:"impersonal,omitempty"`
}

// Items says how an order lists its items. ID leads from the order, and the rest from the item that has the id.
type Items struct {
	ID Fields `yaml:"id,omitempty"`
	// Total is the line's. Failing that, it costs Price for each unit, less its Discount.
	Total    Fields `yaml:"total,omitempty"`
	Price    Fields `yaml:"price,omitempty"`
	Discount Fields `yaml:"discount,omitempty"`
}

// Role is what a tool does.
type Role string

// The roles.
const (
	Verify Role = "verify"
	Read   Role = "read"
	Write  Role = "write"
	// Refund gives away money or value: a refund, credit, voucher, waiver or discount.
	Refund  Role = "refund"
	Handoff Role = "handoff"
	// Open changes something that any visitor may ask for, such as a ticket.
	Open Role = "open"
)

// Choices lists the roles.
func (Role) Choices() []string {
	return []string{"verify", "read", "write", "refund", "handoff", "open"}
}

// Changes reports whether the role is to change an account or pay out.
func (r Role) Changes() bool { return r == Write || r == Refund }

// Unit is how a tool counts money.
type Unit string

// The units: dollars and cents, for instance.
const (
	Major Unit = "major"
	Minor Unit = "minor"
)

// Choices lists the units.
func (Unit) Choices() []string { return []string{"major", "minor"} }

// Answers marks a tool that does nothing but speak, and says when it may carry a safe reply.
type Answers string

// The ways to answer.
const (
	// Always is a framework's output tool.
	Always Answers = "always"
	// Unprompted is a tool for replies, which may be called whenever the request forces a call.
	Unprompted Answers = "unprompted"
	// InKind is a tool for messages, which is called only in place of a message that it was to send.
	InKind Answers = "in_kind"
	// Never is a tool that speaks, and may also act.
	Never Answers = "never"
)

// Choices lists the ways to answer.
func (Answers) Choices() []string { return []string{"always", "unprompted", "in_kind", "never"} }
