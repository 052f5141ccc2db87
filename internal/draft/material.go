package draft

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	// mostEntries bounds the memory that a long log takes.
	mostEntries    = 2000
	samplesPerTool = 2
	sampleBytes    = 2000
)

// Material is what rules are drafted from and tried on.
type Material struct {
	document      document
	documentFrom  string
	conversations []*recording.Conversation
	// distinct counts once a conversation that has an entry for each request.
	distinct  int
	truncated bool
	tools     map[string]*tool
}

type tool struct {
	turn.ToolSpec
	role profile.Role
	// samples holds a call and its result, for each of the first few shapes of result.
	samples map[byte]sample
}

type sample struct {
	text string
	from []turn.Message
}

func (s sample) masked() string { return newMasker(s.from).mask(s.text) }

// distance is how far the sample is from filling its room.
func (s sample) distance() int { return max(len(s.text)-sampleBytes, sampleBytes-len(s.text)) }

// Gather reads the logs. Without a written policy, it takes the system prompt that most conversations have.
func Gather(conversations iter.Seq2[*recording.Conversation, error], written string) (*Material, error) {
	m := &Material{tools: map[string]*tool{}, documentFrom: "from --document"}
	prompts, threads := map[string]int{}, map[int]bool{}
	var chains recording.Chains
	for conversation, err := range conversations {
		if err != nil {
			return nil, err
		}
		if m.truncated = len(m.conversations) == mostEntries; m.truncated {
			break
		}
		m.conversations = append(m.conversations, conversation)
		thread := chains.Of(conversation)
		if threads[thread] {
			continue
		}
		threads[thread] = thread != 0
		m.distinct++
		own := map[string]bool{}
		for _, history := range append(conversation.Branches, conversation.Whole) {
			own[history.SystemPrompt()] = true
		}
		for prompt := range own {
			if strings.TrimSpace(prompt) != "" {
				prompts[prompt]++
			}
		}
	}
	if written == "" && len(prompts) > 0 {
		written = slices.MaxFunc(slices.Sorted(maps.Keys(prompts)), func(a, b string) int {
			// A router's prompt is in as many conversations as the agent's, but is shorter.
			return cmp.Or(prompts[a]-prompts[b], len(a)-len(b))
		})
		m.documentFrom = "the system prompt of " + replay.Count(prompts[written], "conversation")
	}
	switch m.document = newDocument(detect.Mask(written)); {
	case len(m.conversations) == 0:
		return nil, errors.New("the logs hold no conversation")
	case written == "":
		return nil, errors.New("the logs have no system prompt: give the written policy with --document FILE")
	case len(m.document.sentences) == 0:
		return nil, fmt.Errorf("the written policy, %s, has no sentence outside its headings", m.documentFrom)
	}
	return m, nil
}

func (m *Material) tool(seen *facts.Tool) *tool {
	m.tools[seen.Name] = cmp.Or(m.tools[seen.Name], &tool{ToolSpec: seen.Spec, role: seen.Role, samples: map[byte]sample{}})
	return m.tools[seen.Name]
}

// noteTools goes by what rules see, so a tool behind a dispatcher has a name of its own, and results are unwrapped.
func (m *Material) noteTools(agentOf func(*turn.Turn) *rules.Agent) {
	clear(m.tools)
	for _, conversation := range m.conversations {
		for _, history := range append(conversation.Branches, conversation.Whole) {
			read := agentOf(&history).Read(&history)
			for _, offered := range read.Tools.Offered {
				m.tool(offered).ToolSpec = offered.Spec
			}
			for _, step := range read.Steps() {
				t := m.tool(step.Tool)
				if step.Name != step.Outer.Name {
					t.Description = "Reached through " + step.Outer.Name + ". Rules and examples use this name and these arguments."
				}
				if result := step.Result(); result.Kind() != jsondoc.Absent {
					t.noteResult(step.Call, jsonpath.Top(result).Written(), history.Messages)
				}
			}
		}
	}
}

// Records, lists and prose differ in their first byte. Of each, the fullest that fits shows most fields.
func (t *tool) noteResult(call turn.Call, result string, from []turn.Message) {
	shape := byte(0)
	if result != "" && strings.ContainsRune("{[", rune(result[0])) {
		shape = result[0]
	}
	latest := sample{call.Arguments + " -> " + result, from}
	if earlier, known := t.samples[shape]; !known && len(t.samples) < samplesPerTool || known && latest.distance() < earlier.distance() {
		t.samples[shape] = latest
	}
}

func (m *Material) extent() string {
	if m.truncated {
		return "the first " + replay.Count(m.distinct, "conversation")
	}
	return replay.Count(m.distinct, "conversation")
}

// Notice says what will leave the machine.
func (m *Material) Notice(recipient string, mostCalls int) string {
	return fmt.Sprintf(`Read %s. In at most %s, %s will be sent:
  - the written policy: %s, %s
  - the schemas of %s, each with up to %d calls and their results
  - for each rule, up to %d calls that it stops, with the messages before them
Keys, card numbers, and what a call or result names as a password, PIN or token are masked.
Names, addresses and other personal details are not.
`, m.extent(), replay.Count(mostCalls, "call"), recipient, replay.Count(len(m.document.sentences), "sentence"), m.documentFrom,
		replay.Count(len(m.tools), "tool"), samplesPerTool, hitsShown)
}
