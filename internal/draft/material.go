package draft

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/replay/recording"
	"github.com/backstop-gateway/backstop/internal/secrets"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	// mostConversations bounds the memory that a long log takes.
	mostConversations = 2000
	samplesPerTool    = 2
	sampleBytes       = 2000
)

// Material is what rules are drafted from and tried on.
type Material struct {
	document      document
	documentFrom  string
	conversations []*recording.Conversation
	truncated     bool
	tools         map[string]*tool
}

type tool struct {
	turn.ToolSpec
	// samples holds a call and its result, for each of the first few shapes of result.
	samples map[byte]string
}

// Gather reads the logs. Without a written policy, it takes the system prompt that most conversations have.
func Gather(conversations iter.Seq2[*recording.Conversation, error], written string) (*Material, error) {
	m := &Material{tools: map[string]*tool{}, documentFrom: "from --document"}
	prompts := map[string]int{}
	for conversation, err := range conversations {
		if err != nil {
			return nil, err
		}
		if m.truncated = len(m.conversations) == mostConversations; m.truncated {
			break
		}
		m.conversations = append(m.conversations, conversation)
		if prompt := conversation.Whole.SystemPrompt(); strings.TrimSpace(prompt) != "" {
			prompts[prompt]++
		}
		m.noteTools(&conversation.Whole.Prompt)
	}
	if written == "" && len(prompts) > 0 {
		written = slices.MaxFunc(slices.Sorted(maps.Keys(prompts)), func(a, b string) int { return prompts[a] - prompts[b] })
		m.documentFrom = "the system prompt of " + replay.Count(prompts[written], "conversation")
	}
	switch m.document = newDocument(secrets.Mask(written)); {
	case len(m.tools) == 0:
		return nil, errors.New("the logs show no tool, and drafted rules check tool calls")
	case len(m.document.sentences) == 0:
		return nil, errors.New("the logs have no system prompt: give the written policy with --document FILE")
	}
	return m, nil
}

func (m *Material) noteTools(prompt *turn.Prompt) {
	named := func(name string) *tool {
		m.tools[name] = cmp.Or(m.tools[name], &tool{ToolSpec: turn.ToolSpec{Name: name}, samples: map[byte]string{}})
		return m.tools[name]
	}
	for _, spec := range prompt.Tools.All() {
		named(spec.Name).ToolSpec = spec
	}
	answers := turn.Answers(prompt.Messages)
	for i, message := range prompt.Messages {
		for j, call := range message.Calls {
			t := named(call.Name)
			at, answered := answers[turn.Place{Message: i, Call: j}]
			if !answered {
				continue
			}
			// Records, lists and prose differ in their first byte. Of each, the fullest that fits shows most fields.
			result := strings.TrimSpace(prompt.Messages[at].Text)
			shape := byte(0)
			if result != "" && strings.ContainsRune("{[", rune(result[0])) {
				shape = result[0]
			}
			sample, earlier := call.Arguments+" -> "+result, t.samples[shape]
			if earlier == "" && len(t.samples) < samplesPerTool || earlier != "" && distance(sample) < distance(earlier) {
				t.samples[shape] = sample
			}
		}
	}
}

func distance(sample string) int { return max(len(sample)-sampleBytes, sampleBytes-len(sample)) }

// Notice says what will leave the machine.
func (m *Material) Notice(recipient string, mostCalls int) string {
	read := replay.Count(len(m.conversations), "conversation")
	if m.truncated {
		read = "the first " + read
	}
	return fmt.Sprintf(`Read %s. In at most %s, %s will be sent:
  - the written policy: %s, %s
  - the schemas of %s, each with up to %d calls and their results
  - for each rule, up to %d calls that it stops, with the messages before them
Keys and card numbers are masked. Names, addresses and other personal details are not.
`, read, replay.Count(mostCalls, "call"), recipient, replay.Count(len(m.document.sentences), "sentence"), m.documentFrom,
		replay.Count(len(m.tools), "tool"), samplesPerTool, hitsShown)
}
