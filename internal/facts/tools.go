package facts

import (
	"cmp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
)

// Tool is a tool and the profile in force for it. It is shared between conversations, and never changes.
type Tool struct {
	*profile.Resolved
	Name string
	// Spec has only the name when the request doesn't offer the tool.
	Spec turn.ToolSpec

	subject  profile.Subject
	readings *lru.Cache[readingKey, *reading]
	// fixedValues are the schema's enums and defaults, which the operator supplied.
	fixedValues map[string]bool
	// mayOmit tells, by key, whether the schema lets an argument be left out, and mayBeNull whether it may be null.
	mayOmit, mayBeNull map[string]bool
}

// Guessed reports whether the tool's role came from anywhere but the policy.
func (t *Tool) Guessed() bool { return t.Sources["role"] != profile.Policy }

// Changes reports whether the tool writes or pays out.
func (t *Tool) Changes() bool { return t.Role.Changes() }

// onlyFinds reports whether the tool is a lookup that verifies only for want of a better way.
func (t *Tool) onlyFinds() bool { return t.Role == profile.Verify && t.FindsCustomer && t.Guessed() }

// Toolbox is the tools of one request. It is shared, and never changes.
type Toolbox struct {
	Offered []*Tool
	byName  map[string]*Tool
	byShort wire.FullNames
	// canVerify is set by any way to verify, and hasVerifier only by one that does more than look the customer up.
	canVerify, hasVerifier bool
}

// Named returns the offered tool that a setting tells the gateway to call, or why there is none.
// A name without its namespace must fit one tool only, and never means a pay-out.
func (b *Toolbox) Named(written string) (tool *Tool, problem string) {
	var fitting []string
	for _, offered := range b.Offered {
		switch {
		case written == "" || !(names.List{written}).HasName(offered.Name):
		case names.Snake(written) == names.Snake(offered.Name):
			return offered, ""
		default:
			tool, fitting = offered, append(fitting, offered.Name)
		}
	}
	if tool == nil {
		return nil, "which the agent doesn't offer"
	} else if len(fitting) > 1 || tool.Role == profile.Refund {
		return nil, "which could mean " + strings.Join(fitting, " or ") + ": give its namespace too"
	}
	return tool, ""
}

// Split parts a call's name into its tool's namespace, if it has one, and the tool's own name, which may itself hold a dot.
func (b *Toolbox) Split(call turn.Call) (namespace, name string) {
	// The call's own namespace serves for a tool that is no longer offered.
	if namespace = string(call.Signature); b.byName[call.Name] != nil {
		namespace = cmp.Or(b.byName[call.Name].Spec.Namespace, namespace)
	}
	if name = wire.ShortName(namespace, call.Name); namespace == "" || name == call.Name {
		return "", call.Name
	}
	return namespace, name
}

// Resolve works out a tool's profile.
type Resolve func(*settings.Settings, profile.Learnt, profile.Subject) *profile.Resolved

// Reader works out facts under one agent's settings.
type Reader struct {
	settings *settings.Settings
	resolve  Resolve
	boxes    *lru.Cache[boxKey, *Toolbox]
	// others keeps the tools that are called without being offered, or in another role than their own.
	others   *lru.Cache[toolKey, *Tool]
	readings *lru.Cache[readingKey, *reading]
	quoter   detect.Quoter
	onNew    func(*Tool, *Toolbox)
	// followed is the latest conversation, in a Reader that Following made.
	followed *Conversation
	// witness is nil if the history is believed.
	witness Witness
	request *requestCache
}

type boxKey struct {
	offered *turn.Toolset
	learnt  profile.Learnt
	forced  bool
}

type toolKey struct {
	box *Toolbox
	// shape is the call's arguments without their values, for a tool with no schema.
	name, via, shape string
	role             profile.Role
}

// NewReader returns a Reader that tells onNew of each tool that it works out.
func NewReader(under *settings.Settings, resolve Resolve, onNew func(*Tool, *Toolbox)) *Reader {
	r := &Reader{settings: under, resolve: resolve, onNew: onNew, quoter: detect.NewQuoter()}
	// These fail only for a size below 1.
	r.boxes, _ = lru.New[boxKey, *Toolbox](64)
	r.others, _ = lru.New[toolKey, *Tool](512)
	r.readings, _ = lru.New[readingKey, *reading](keptReadings)
	return r
}

// Toolbox describes the offered tools. forced says that the request leaves the model no way to answer but a call.
func (r *Reader) Toolbox(offered *turn.Toolset, learnt profile.Learnt, forced bool) *Toolbox {
	key := boxKey{offered, learnt, forced}
	if box, ok := r.boxes.Get(key); ok {
		return box
	}
	box := &Toolbox{byName: map[string]*Tool{}, byShort: wire.FullNamesOf(offered.All())}
	for _, spec := range offered.All() {
		tool := r.describe(learnt, profile.Subject{Spec: spec, Inputs: profile.InputsOf(spec.Parameters), Forced: forced})
		box.Offered, box.byName[spec.Name] = append(box.Offered, tool), tool
		box.canVerify = box.canVerify || tool.Role == profile.Verify
		box.hasVerifier = box.hasVerifier || tool.Role == profile.Verify && !tool.onlyFinds()
	}
	for _, declared := range r.settings.Tools {
		box.hasVerifier = box.hasVerifier || declared.Role == profile.Verify
	}
	if tool, _ := box.Named(r.settings.Handoff.Tool); tool != nil {
		tool.subject.HandsOff = true
		*tool = *r.describe(learnt, tool.subject)
	}
	for _, tool := range box.Offered {
		if box.hasVerifier && tool.onlyFinds() {
			tool.subject.Role = profile.Read
			*tool = *r.describe(learnt, tool.subject)
		}
		r.onNew(tool, box)
	}
	r.boxes.Add(key, box)
	return box
}

// toolOf returns the tool that a step calls. role is empty for the tool's own.
func (c *Conversation) toolOf(step *Step, role profile.Role) *Tool {
	const longestKept = 1024
	subject := profile.Subject{Spec: turn.ToolSpec{Name: step.Name}, Forced: c.turn.MustCall}
	if offered := c.Tools.byName[step.Name]; offered != nil && role == "" && step.via == "" {
		return offered
	} else if offered != nil {
		subject = offered.subject
	}
	var shape string
	if !subject.Inputs.Exists() {
		shape = string(shapeOf(step.Args()))
	}
	if tool, known := c.reader.others.Get(toolKey{c.Tools, step.Name, step.via, shape, role}); known {
		return tool
	}
	// Copies keep the cache from holding on to the whole request.
	subject.Spec.Name, subject.Via, subject.Role = strings.Clone(step.Name), strings.Clone(step.via), cmp.Or(role, subject.Role)
	if shape != "" {
		subject.Inputs, _ = jsondoc.ParseString(shape) // it was built as JSON
	}
	tool := c.reader.describe(c.learnt, subject)
	if role == "" && c.Tools.hasVerifier && tool.onlyFinds() {
		tool = c.toolOf(step, profile.Read)
	}
	if role == "" {
		c.reader.onNew(tool, c.Tools)
	}
	if len(step.Name)+len(step.via)+len(shape) <= longestKept {
		c.reader.others.Add(toolKey{c.Tools, tool.Name, subject.Via, shape, role}, tool)
	}
	return tool
}

// shapeOf returns a call's arguments with their keys and no values, and each list cut to its first item.
func shapeOf(value jsondoc.Value) []byte {
	var members []jsondoc.Member
	for child := range value.Children() {
		if value.Kind() == jsondoc.Array {
			return jsondoc.NewArray(shapeOf(child))
		}
		members = append(members, jsondoc.Set(child.Name(), shapeOf(child)))
	}
	if members == nil {
		return []byte(`""`)
	}
	return jsondoc.NewObject(members...)
}

func (r *Reader) describe(learnt profile.Learnt, subject profile.Subject) *Tool {
	tool := &Tool{
		Resolved: r.resolve(r.settings, learnt, subject), Name: subject.Spec.Name, Spec: subject.Spec, subject: subject, readings: r.readings,
		fixedValues: map[string]bool{}, mayOmit: map[string]bool{}, mayBeNull: map[string]bool{},
	}
	schema, _ := jsondoc.Parse(subject.Spec.Parameters) // one that doesn't parse says nothing
	tool.readSchema(schema)
	return tool
}

// readSchema notes every property by its own name, however deeply it is nested.
func (t *Tool) readSchema(schema jsondoc.Value) {
	required := requiredBy(schema)
	for name, property := range schema.Get("properties").Members() {
		key := jsonpath.Key(name)
		if _, known := t.mayOmit[key]; !known {
			// Strict schemas require every argument, and leave one out by sending null.
			t.mayBeNull[key] = profile.Takes(property, "null")
			t.mayOmit[key] = t.mayBeNull[key] || !slices.Contains(required, name)
		}
	}
	for key, value := range jsonpath.Children(schema) {
		if key != "enum" && key != "const" && key != "default" {
			t.readSchema(value)
			continue
		}
		for _, leaf := range jsonpath.Leaves(value) {
			t.fixedValues[text.NormalID(leaf.Scalar())] = true
		}
	}
}

func requiredBy(schema jsondoc.Value) (required []string) {
	for name := range schema.Get("required").Items() {
		required = append(required, name.Scalar())
	}
	return required
}

// normalID is the form in which ids that the tool takes or gives are compared.
func (t *Tool) normalID(id string) string {
	if t.IDPrefix.Finds(id) {
		id = t.IDPrefix.ReplaceAllString(id, "")
	}
	return text.NormalID(id)
}
