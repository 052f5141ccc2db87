package profile

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Source is where a setting came from.
type Source string

// The sources, in the order in which they are asked. A setting that none of them has is from "".
const (
	Policy     Source = "policy"
	Pack       Source = "pack"
	Model      Source = "model"
	Convention Source = "convention"
)

// Outranks reports whether s is asked before other.
func (s Source) Outranks(other Source) bool {
	order := []Source{Policy, Pack, Model, Convention, ""}
	return slices.Index(order, s) < slices.Index(order, other)
}

// reads returns the part of a text that a source's patterns see. Conventions are tried on every result, so they read only its opening.
func (s Source) reads(text string) string {
	const opening = 2000
	if s == Convention {
		return text[:min(len(text), opening)]
	}
	return text
}

// Subject is a tool whose profile is wanted.
type Subject struct {
	// Spec has only a name if the request doesn't offer the tool.
	Spec turn.ToolSpec
	// Inputs is shaped like the tool's arguments. It comes from the schema or, if there is none, is a call's own.
	Inputs jsondoc.Value
	// Via is the dispatcher through which the tool is called, if any.
	Via string
	// Forced is set when the request leaves the model no way to answer but a call.
	Forced bool
	// HandsOff is set for the offered tool that the setting handoff.tool means.
	HandsOff bool
	// Role, if set, is the role that this call has, whatever the tool's.
	Role Role
}

// Learnt is the profiles that a model has written for one agent and key. It never changes, and must be comparable.
type Learnt interface {
	// Profile returns a tool's profile in the given role, which is empty while the role is being settled.
	Profile(turn.ToolSpec, Role) (Profile, bool)
}

// Resolved is the profile in force for a tool.
type Resolved struct {
	Profile
	// Sources gives the first source of each setting, by its key, such as "role" or "result.total".
	Sources map[string]Source
}

// Fill takes from more the settings that no earlier source has given.
//
// Results come in many shapes, so the ways to read them add up across sources, and the first that finds something counts.
// Only the policy's own stand alone, and "none" ends the list. Ways to read arguments add up only within a source.
func (r *Resolved) Fill(more *Profile, source Source) {
	if r.Sources == nil {
		r.Sources = map[string]Source{}
	}
	r.fill(reflect.ValueOf(&r.Profile).Elem(), reflect.ValueOf(more).Elem(), "", source)
}

func (r *Resolved) fill(into, from reflect.Value, prefix string, source Source) {
	for field := range from.Type().Fields() {
		have, given := into.FieldByIndex(field.Index), from.FieldByIndex(field.Index)
		if given.IsZero() {
			continue
		}
		key := prefix + keyOf(field)
		first, taken := r.Sources[key]
		addsUp := !taken || first == source || prefix != "" && (first != Policy || slices.Contains(alwaysAdded, key))
		switch have := have.Addr().Interface().(type) {
		case *Notation, *Result, *Items:
			r.fill(into.FieldByIndex(field.Index), given, strings.TrimPrefix(key+".", "."), source)
			continue
		case *Fields:
			if more, _ := reflect.TypeAssert[Fields](given); addsUp && !(*have)[max(0, len(*have)-1):].None() {
				*have = appendFrom(*have, more, func(f *Field) { f.Source = source })
			}
		case *Outcomes:
			if more, _ := reflect.TypeAssert[Outcomes](given); addsUp || prefix != "" && !have.Exclusive() {
				*have = appendFrom(*have, more, func(o *Outcome) { o.Source = source })
			}
		default:
			if !taken {
				into.FieldByIndex(field.Index).Set(given)
			}
		}
		if !taken {
			r.Sources[key] = source
		}
	}
}

// Own leaves out what the packs try on every tool's ids and results, unless a pack knows the tool itself.
// The rest is what tells the operator about this tool.
func (r *Resolved) Own() *Resolved {
	for key, source := range r.Sources {
		if source == Pack && key != "id_prefix" && !strings.HasPrefix(key, "result.") {
			return r
		}
	}
	own := &Resolved{r.Profile, maps.Clone(r.Sources)}
	maps.DeleteFunc(own.Sources, func(_ string, source Source) bool { return source == Pack })
	own.dropPacks(reflect.ValueOf(&own.Result).Elem(), "result.")
	return own
}

func (r *Resolved) dropPacks(group reflect.Value, prefix string) {
	for field, value := range group.Fields() {
		key := prefix + keyOf(field)
		switch have := value.Addr().Interface().(type) {
		case *Items:
			r.dropPacks(value, key+".")
		case *Fields:
			if *have = slices.DeleteFunc(slices.Clone(*have), func(f Field) bool { return f.Source == Pack }); len(*have) > 0 {
				r.Sources[key] = (*have)[0].Source
			}
		case *Outcomes:
			if *have = slices.DeleteFunc(slices.Clone(*have), func(o Outcome) bool { return o.Source == Pack }); len(*have) > 0 {
				r.Sources[key] = (*have)[0].Source
			}
		}
	}
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key
}

// alwaysAdded are the settings that only make the rules stricter, so that the policy's own don't turn the others off.
var alwaysAdded = []string{"result.not_success", "result.not_failure", "result.refunded", "result.personal"}

func appendFrom[T any](have, more []T, mark func(*T)) []T {
	have = append(have, more...)
	for i := len(have) - len(more); i < len(have); i++ {
		mark(&have[i])
	}
	return have
}
