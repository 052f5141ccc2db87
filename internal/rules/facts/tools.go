package facts

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Tool is what is known of a tool from the settings, its name and its schema.
type Tool struct {
	settings.Tool
	Name string
	// Guessed is set unless the settings gave the role.
	Guessed bool
	// Spec is empty when the request doesn't offer the tool.
	Spec turn.ToolSpec

	// words are those of the name, and meaningful is those without the likes of "tool" and "v2".
	words, meaningful []string
	byCredential      bool
	// isLookup marks a verification that only finds the customer.
	isLookup bool
	// wasDemoted marks a write whose name suggested a read or a handoff.
	wasDemoted bool
	// parameters is nil when no schema lists any.
	parameters map[string]parameter
	// fixedValues are the schema's enums and defaults, which the operator supplied.
	fixedValues set
	saysMinor   bool
}

// Changes reports whether the tool writes or refunds.
func (t *Tool) Changes() bool { return t.Role == settings.Write || t.Role == settings.Refund }

type parameter struct {
	required, nullable bool
	unit               settings.Unit
}

// Toolbox is the tools of one request. It is shared, and never changes.
type Toolbox struct {
	Offered     []*Tool
	profile     *settings.Profile
	byName      map[string]*Tool
	hasVerifier bool
}

// Reader works out facts under one agent's settings.
type Reader struct {
	profile *settings.Profile
	boxes   *lru.Cache[*turn.Toolset, *Toolbox]
	// unoffered keeps tools that are called without being offered, as all are in a log with no schemas.
	unoffered *lru.Cache[string, *Tool]
	// prompts keeps the word windows of recent system prompts, by a hash of the text.
	prompts *lru.Cache[uint64, []uint64]
	onNew   func(*Tool, *Toolbox)
	// followed is the latest conversation, in a Reader that Following made.
	followed *Conversation
}

// NewReader returns a Reader that tells onNew of each tool that it works out.
func NewReader(profile *settings.Profile, onNew func(*Tool, *Toolbox)) *Reader {
	r := &Reader{profile: profile, onNew: onNew}
	// These fail only for a size below 1.
	r.boxes, _ = lru.New[*turn.Toolset, *Toolbox](64)
	r.unoffered, _ = lru.New[string, *Tool](256)
	r.prompts, _ = lru.New[uint64, []uint64](16)
	return r
}

// Toolbox describes the offered tools.
func (r *Reader) Toolbox(offered *turn.Toolset) *Toolbox {
	if box, ok := r.boxes.Get(offered); ok {
		return box
	}
	box := &Toolbox{profile: r.profile, byName: map[string]*Tool{}}
	for _, spec := range offered.All() {
		tool := describeTool(r.profile, spec)
		box.Offered, box.byName[spec.Name] = append(box.Offered, tool), tool
		box.hasVerifier = box.hasVerifier || tool.Role == settings.Verify && !tool.byCredential
	}
	for _, tool := range r.profile.Tools {
		box.hasVerifier = box.hasVerifier || tool.Role == settings.Verify
	}
	for _, tool := range box.Offered {
		*tool = *box.settled(tool)
		r.onNew(tool, box)
	}
	r.boxes.Add(offered, box)
	return box
}

// tool also describes one that is called without being offered.
func (r *Reader) tool(box *Toolbox, name string) *Tool {
	if tool := box.byName[name]; tool != nil {
		return tool
	}
	tool, known := r.unoffered.Get(name)
	if !known {
		// A copy of the name keeps the cache from holding on to the whole request.
		tool = describeTool(r.profile, turn.ToolSpec{Name: strings.Clone(name)})
		r.onNew(box.settled(tool), box)
		if len(name) <= longestKeptName {
			r.unoffered.Add(tool.Name, tool)
		}
	}
	return box.settled(tool)
}

const longestKeptName = 256

func (b *Toolbox) settled(tool *Tool) *Tool {
	if tool.byCredential && b.hasVerifier {
		return tool.as(settings.Read)
	}
	return tool
}

func describeTool(profile *settings.Profile, spec turn.ToolSpec) *Tool {
	configured, _ := profile.Tool(spec.Name)
	tool := &Tool{Tool: configured, Name: spec.Name, Spec: spec, words: names.Words(spec.Name), meaningful: meaningfulWords(spec.Name), fixedValues: set{}}
	if tool.Role == "" {
		guessed := guessRole(spec.Name)
		tool.Role, tool.byCredential, tool.Guessed = guessed.role, guessed.byCredential, true
	}
	tool.isLookup = tool.Role == settings.Verify && findsCustomer(spec.Name)
	tool.saysMinor = unitInWords(spec.Description) == settings.Minor

	// A schema that doesn't parse says nothing.
	schema, _ := jsondoc.Parse(spec.Parameters)
	if schema.Get("properties").Kind() == jsondoc.Object && !schema.Get("properties").Empty() {
		tool.parameters = map[string]parameter{}
	}
	tool.readSchema(schema)
	// Stripe counts in minor units, whether or not a tool's description says so.
	if _, stripe := tool.parameters["payment_intent"]; stripe && unitInWords(spec.Description) == "" {
		tool.saysMinor = true
	}
	if tool.skipsChecksOnAGuess() && tool.belied(schemaInputs(schema)) {
		return tool.demoted()
	}
	return tool
}

// readSchema notes every property by its own name, however deeply it is nested.
func (t *Tool) readSchema(schema jsondoc.Value) {
	var required []string
	for name := range schema.Get("required").Items() {
		required = append(required, name.Scalar())
	}
	for name, property := range schema.Get("properties").Members() {
		if _, known := t.parameters[names.Snake(name)]; !known && t.parameters != nil {
			t.parameters[names.Snake(name)] = parameter{
				required: slices.Contains(required, name),
				nullable: nullSchema.Match(property.Raw()),
				unit:     unitInWords(property.Get("description").Scalar()),
			}
		}
	}
	for key, value := range children(schema) {
		if key == "enum" || key == "const" || key == "default" {
			for _, leaf := range leaves(key, value) {
				t.fixedValues[NormalID(leaf.Scalar())] = 1
			}
		} else {
			t.readSchema(value)
		}
	}
}

var (
	nullSchema = regexp.MustCompile(`"type"\s*:\s*(\[[^\]]*)?"null"|"nullable"\s*:\s*true`)
	minorUnit  = regexp.MustCompile(`(?i)\b(cents|pence|pennies|paise|centavos|minor[ _-](currency[ _-])?units?|(smallest|lowest)[ -](currency |common )?(unit|denomination))`)
	majorUnit  = regexp.MustCompile(`(?i)\bnot (in )?(cents|pence|minor)|\b(dollars|euros|pounds) and (cents|pence)|\bmajor[ _-](currency[ _-])?units?`)
)

func unitInWords(description string) settings.Unit {
	switch {
	case majorUnit.MatchString(description):
		return settings.Major
	case minorUnit.MatchString(description):
		return settings.Minor
	case strings.Contains(strings.ToLower(description), "in dollars"):
		return settings.Major
	}
	return ""
}

var minorWords = setOf("cents cent pence minor paise")

func unitInKey(key string) settings.Unit {
	for word := range strings.SplitSeq(key, "_") {
		if minorWords.has(word) {
			return settings.Minor
		}
	}
	return ""
}

// unitOf returns the unit of an argument, if its name or a description gives one.
func (t *Tool) unitOf(key string) settings.Unit {
	unit := cmp.Or(unitInKey(key), t.parameters[key].unit)
	if unit == "" && t.saysMinor {
		return settings.Minor
	}
	return unit
}
