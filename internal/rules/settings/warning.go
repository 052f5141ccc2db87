package settings

import (
	"fmt"
	"strings"
)

// Slip is a kind of likely mistake in a policy that loads.
type Slip int

// The slips.
const (
	// NoValue is a key with nothing after it.
	NoValue Slip = iota + 1
	// ListAsOneItem is a list without brackets, such as "phrases: Falcon, Eagle".
	ListAsOneItem
	// ToolsAsOneName is one entry under tools for several tools.
	ToolsAsOneName
	// IgnoredSettings and IgnoredRule are files that aren't read because of their names.
	IgnoredSettings
	IgnoredRule
	// Removed is what reloads took out of the policy.
	Removed
)

// Warning is something that loads, and protects less than it seems to.
type Warning struct {
	Slip Slip
	File string
	// Line and Path lead to the key, for a slip in policy.yaml. Key is the last step of Path.
	Line      int
	Path, Key string
	// Items are the parts of a ListAsOneItem, or what was Removed.
	Items []string
}

func (w Warning) String() string {
	at, items := fmt.Sprintf("%s:%d: %s: ", w.File, w.Line, w.Path), strings.Join(w.Items, ", ")
	switch w.Slip {
	case NoValue:
		return at + "has no value, so it sets nothing; give it one, or remove the line"
	case ListAsOneItem:
		return at + "is read as one item; write several as [" + items + "]"
	case ToolsAsOneName:
		return at + "is read as one tool's name; give each tool its own entry, or use a pattern such as 'refund_*'"
	case IgnoredSettings:
		return w.File + " is ignored: settings are read only from policy.yaml, at the top of the folder"
	case IgnoredRule:
		return w.File + " is ignored: a rule's file must end in .rego"
	case Removed:
		return "a reload removed " + items
	}
	return ""
}

// MarshalText implements encoding.TextMarshaler.
func (w Warning) MarshalText() ([]byte, error) { return []byte(w.String()), nil }
