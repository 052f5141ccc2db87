package learn

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// These bound what one agent and key can have asked.
const (
	mostSamples  = 32
	mostTries    = 3
	mostVersions = 8
	mostTools    = 400
	// mostUnoffered is lower, since the agent's model can make up any number of names.
	mostUnoffered = 100
	longestName   = 128
	longestSchema = 32 << 10
	mostPaths     = 300
)

// question is a Sample that the model has yet to fill in.
type question struct {
	Sample
	tool toolID
	// known is the tool as the rules see it so far.
	known *facts.Tool
	// asked is the JSON that the model is shown.
	asked []jsondoc.Member
	// subject is what patterns must hold on: a document in the shape of the arguments, or the real result.
	subject, caption jsondoc.Value
	mask             *mask
	written          profile.Profile
}

// questions returns the open questions about schemas or, once there are none, about the results of some steps.
func (l *Learner) questions(c *caller, p *Profiles, r Request, some func(*facts.Conversation) []*facts.Step) (open []*question) {
	conversation := r.Policy.With(p.learnt()).Read(r.Turn)
	add := func(q *question) {
		if q != nil && p.hasRoom(q, open) {
			open = append(open, q)
		}
	}
	if box := (describedBox{c, conversation.Tools}); !l.described.Contains(box) {
		for _, tool := range conversation.Tools.Offered {
			add(p.aboutSchema(tool, jsondoc.Value{}))
		}
		if open == nil {
			l.described.Add(box, struct{}{})
		}
	}
	steps := slices.Clip(some(conversation))
	for i := range r.Turn.Outputs {
		for _, scope := range conversation.Scopes(&r.Turn.Outputs[i])[1:] {
			steps = append(steps, scope.Call)
		}
	}
	for _, step := range steps {
		if spec := step.Tool.Spec; spec.Description == "" && spec.Parameters == nil {
			add(p.aboutSchema(step.Tool, step.Args()))
		}
	}
	if open != nil {
		return open
	}
	for _, step := range steps {
		// A forged result could teach the model that a failure means success.
		if q := p.aboutResult(step, r.Turn); q != nil && step.Witnessed() {
			add(q)
		}
	}
	return open
}

func (p *Profiles) samplesOf(id toolID) int {
	if tool := p.byVersion[id]; tool != nil {
		return len(tool.Samples)
	}
	return 0
}

// hasAsked reports whether the question has had an answer, or all of its tries.
func (p *Profiles) hasAsked(id toolID, shape string) bool {
	tries := 0
	if tool := p.byVersion[id]; tool != nil {
		for _, sample := range tool.Samples {
			if sample.Shape == shape && !sample.Unanswered {
				return true
			} else if sample.Shape == shape {
				tries++
			}
		}
	}
	return tries >= mostTries
}

// hasRoom reports whether q is within the bounds, and is no repeat of a question that is already open.
func (p *Profiles) hasRoom(q *question, open []*question) bool {
	samples := p.samplesOf(q.tool)
	for _, other := range open {
		if other.tool == q.tool && other.Shape == q.Shape {
			return false
		} else if other.tool == q.tool {
			samples++
		}
	}
	if p.size >= mostBytes || len(q.tool.name) > longestName {
		return false
	} else if samples > 0 {
		return samples < mostSamples
	}
	recent, unoffered := 0, len(open)
	for _, tool := range p.tools {
		if tool.Name == q.tool.name && time.Since(tool.Samples[0].Time) < 24*time.Hour {
			recent++
		}
		if tool.Version == "" {
			unoffered++
		}
	}
	return recent < mostVersions && len(p.tools)+len(open) < mostTools && (q.tool.version != "" || unoffered < mostUnoffered)
}

// aboutSchema returns the question about what a tool does, or nil. args stand in for a schema that the request doesn't have.
func (p *Profiles) aboutSchema(tool *facts.Tool, args jsondoc.Value) *question {
	q := &question{Sample: Sample{Of: schema, Shape: schema}, tool: idOf(tool.Spec), known: tool}
	if isDescribed(tool) || p.hasAsked(q.tool, schema) || len(tool.Spec.Parameters) > longestSchema {
		return nil
	}
	q.asked = []jsondoc.Member{jsondoc.SetText("name", tool.Name), jsondoc.SetText("description", text.Shorten(tool.Spec.Description, 2000))}
	if parameters, err := jsondoc.Parse(tool.Spec.Parameters); err == nil {
		q.subject, q.asked = profile.InputsOf(tool.Spec.Parameters), append(q.asked, jsondoc.Set("parameters", parameters.Raw()))
	} else if args.Kind() == jsondoc.Object {
		q.subject, _ = jsondoc.Parse(typesOf(args)) // it was built as JSON
		q.asked = append(q.asked, jsondoc.Set("arguments_of_one_call", q.subject.Raw()))
	}
	q.Shown = string(jsondoc.NewObject(q.asked...))
	if isGiven(tool, "role") {
		q.asked = append(q.asked, jsondoc.SetText("role", string(tool.Role)))
	}
	return q
}

func isGiven(tool *facts.Tool, setting string) bool {
	return tool.Sources[setting].Outranks(profile.Model)
}

// isDescribed reports whether the policy or a pack gives the tool's role and the arguments that matter in it.
func isDescribed(tool *facts.Tool) bool {
	switch {
	case isGiven(tool, "dispatch"):
		return true
	case !isGiven(tool, "role"):
		return false
	case tool.Role == profile.Refund:
		return isGiven(tool, "order") && isGiven(tool, "amount")
	case tool.Role == profile.Handoff, tool.Role == profile.Open:
		return true
	}
	return isGiven(tool, "order") || isGiven(tool, "customer") || isGiven(tool, "from_customer") || isGiven(tool, "says")
}

// aboutResult returns the question about a step's result, or nil.
func (p *Profiles) aboutResult(step *facts.Step, t *turn.Turn) *question {
	tool, result := step.Tool, step.Result()
	if result.Kind() == jsondoc.Absent || result.Kind() == jsondoc.String && result.Empty() || tool.Role == profile.Handoff || tool.Role == profile.Open {
		return nil
	}
	q := &question{Sample: Sample{Of: kindOf(tool.Role)}, tool: idOf(tool.Spec), known: tool, subject: result, caption: step.Summary()}
	if p.samplesOf(q.tool) >= mostSamples {
		return nil
	}
	var seen map[string]bool
	if known := p.byVersion[q.tool]; known != nil {
		seen = known.paths
	}
	if q.Of != change && !showsDeclared(step) {
		q.Paths = newPaths(result, seen)
	}
	isNew := q.Of != change && (q.Paths != nil || result.Kind() == jsondoc.String && !showsDeclared(step)) && step.Status() != facts.Failed
	if !isNew && !isUnread(step) {
		return nil
	}
	q.mask = newMask(step, t)
	masked := q.mask.shown(result)
	q.Shape = text.Digest(q.Of, varying.ReplaceAllString(string(masked), "#"))
	q.show(masked)
	if opposites := p.oppositesOf(q); opposites != nil && isUnread(step) {
		q.Shape, q.asked = text.Digest(q.Shape), append(q.asked, jsondoc.Set("must_not_match", jsondoc.NewArray(opposites...)))
	}
	if p.hasAsked(q.tool, q.Shape) {
		return nil
	}
	if q.caption.Kind() == jsondoc.String {
		q.asked = append(q.asked, jsondoc.Set("caption", q.mask.shown(q.caption)))
	}
	if step.Flagged() {
		q.asked = append(q.asked, jsondoc.Set("flagged_as_error", []byte("true")))
	}
	if tool.FindsCustomer && q.Of == check {
		q.asked = append(q.asked, jsondoc.Set("finds_customer", []byte("true")))
	}
	return q
}

// oppositesOf returns the latest samples of the opposite meaning, if an answer to the question has taken it for a pass or a refusal.
func (p *Profiles) oppositesOf(q *question) (opposites [][]byte) {
	const most = 4
	tool := p.byVersion[q.tool]
	if tool == nil || !slices.ContainsFunc(tool.Samples, func(s Sample) bool { return s.Shape == q.Shape && s.lenient() }) {
		return nil
	}
	for _, sample := range slices.Backward(tool.Samples) {
		if sample.Of == q.Of && sample.Means != "" && sample.Shown != "" && !sample.lenient() && len(opposites) < most {
			opposites = append(opposites, []byte(sample.Shown))
		}
	}
	return opposites
}

func (q *question) show(result []byte) {
	q.asked = []jsondoc.Member{
		jsondoc.SetText("tool", q.known.Name), jsondoc.SetText("description", text.Shorten(q.known.Spec.Description, 1000)),
		jsondoc.SetText("kind", q.Of), jsondoc.Set("result", result),
	}
}

// varying finds what differs between results of one shape: ids, amounts and times, but not a status such as 402.
var varying = regexp.MustCompile(`[\w.:-]*(\d{4}|\d[.:]\d|[a-z]\d+[A-Za-z]|[A-Z]\d+[a-z])[\w.:-]*`)

// isUnread reports whether a pattern could change how the call is taken to have ended.
func isUnread(step *facts.Step) bool {
	form, role := &step.Tool.Result, step.Tool.Role
	if role == profile.Read || form.Success.Declared() && (role == profile.Verify || form.Failure.Declared()) {
		return false
	}
	return !step.Settled() && (role != profile.Write || step.Status() == facts.Unknown)
}

// showsDeclared reports whether the policy says where the result's facts are, or a pack finds its total.
func showsDeclared(step *facts.Step) bool {
	form := &step.Tool.Result
	packed := slices.IndexFunc(form.Total, func(f profile.Field) bool { return f.Source != profile.Pack })
	return form.Total.Declared() || step.Tool.Role == profile.Verify && form.Customer.Declared() || form.Total[:max(packed, 0)].First(step.Result()) != nil
}

// newPaths returns the paths to a result's values that aren't among those seen. An empty value has none, so a list is new once it has items.
func newPaths(result jsondoc.Value, seen map[string]bool) []string {
	found := map[string]bool{}
	var walk func(path []byte, value jsondoc.Value)
	walk = func(path []byte, value jsondoc.Value) {
		if value.Kind() < jsondoc.Array && !value.Empty() && len(path) > 0 && !seen[string(path)] && len(found) < mostPaths {
			found[string(path)] = true
		}
		for child := range value.Children() {
			step := "*"
			if value.Kind() == jsondoc.Object && profile.IsPlainKey(child.Name()) {
				step = child.Name()
			}
			walk(append(append(path, '.'), step...), child)
		}
	}
	walk(make([]byte, 0, 128), result)
	return slices.Sorted(maps.Keys(found))
}

// typesOf returns a call's arguments with the name of its type in place of each value.
func typesOf(value jsondoc.Value) []byte {
	var members []jsondoc.Member
	for child := range value.Children() {
		if value.Kind() == jsondoc.Array {
			return jsondoc.NewArray(typesOf(child))
		} else if profile.IsPlainKey(child.Name()) && len(members) < mostKeys {
			members = append(members, jsondoc.Set(child.Name(), typesOf(child)))
		}
	}
	if value.Kind() == jsondoc.Object {
		return jsondoc.NewObject(members...)
	}
	return jsondoc.Quote(value.Kind().String())
}
