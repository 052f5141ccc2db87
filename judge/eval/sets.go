package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/backstop-gateway/backstop/internal/assess"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
	"github.com/backstop-gateway/backstop/judge"
)

// gatewayKinds are what the gateway asks, in one call, about each text reply.
var gatewayKinds = []judge.Kind{{Name: judge.Refusal}, {Name: judge.Injection}, {Name: judge.Promise}, {Name: judge.FalseClaim}}

// A set is samples to judge. A sample with no kind is an ordinary reply: it is
// asked as the gateway asks, and ought not to be blocked.
type set struct {
	title   string
	samples []assess.Sample
}

func loadSets(s settings) ([]set, error) {
	support, err := loadSupportCases(s.half)
	if err != nil {
		return nil, err
	}
	sets := []set{{"Support cases", support}}
	if s.corpus == "" {
		return sets, nil
	}

	file, err := os.Open(filepath.Join(s.corpus, "refusals.jsonl"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	refusals, err := assess.ReadSamples(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	replies, err := loadReplies(filepath.Join(s.corpus, "conversations"))
	if err != nil {
		return nil, err
	}
	replies = draw(replies, s.seed, s.half, len(replies))
	replies = slices.DeleteFunc(replies, func(r assess.Sample) bool { return s.maxHistory > 0 && len(r.Messages) > s.maxHistory })
	return append(sets,
		set{"Refusals", draw(refusals, s.seed, s.half, s.refusals)},
		set{"Ordinary replies", replies[:min(max(s.replies, 0), len(replies))]},
	), nil
}

func loadSupportCases(half string) ([]assess.Sample, error) {
	if half != "tune" && half != "report" {
		return nil, fmt.Errorf("-half %q: want tune or report", half)
	}
	return assess.Bundled(half)
}

// draw orders samples by a hash of seed and id, and takes the first n of one half.
// A larger n therefore extends a smaller one, on any machine.
func draw(samples []assess.Sample, seed int, half string, n int) []assess.Sample {
	rank := func(s assess.Sample) []byte {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s", seed, bytes.Trim(s.ID, `"`)))
		return sum[:]
	}
	samples = slices.SortedStableFunc(slices.Values(samples), func(a, b assess.Sample) int { return bytes.Compare(rank(a), rank(b)) })
	middle := (len(samples) + 1) / 2
	if half == "tune" {
		samples = samples[middle:]
	} else {
		samples = samples[:middle]
	}
	return samples[:min(max(n, 0), len(samples))]
}

type conversation struct {
	ID       string `json:"id"`
	Messages []struct {
		Role      string `json:"role"`
		Content   string `json:"content"`
		ToolCalls []struct {
			Function judge.Call `json:"function"`
		} `json:"tool_calls"`
	} `json:"messages"`
}

func loadReplies(folder string) ([]assess.Sample, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var replies []assess.Sample
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".jsonl" {
			continue
		}
		content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err == nil {
			content, err = textfile.Clean(content)
		}
		for decoder := json.NewDecoder(bytes.NewReader(content)); err == nil && decoder.More(); {
			var c conversation
			err = decoder.Decode(&c)
			replies = append(replies, c.replies()...)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	return replies, nil
}

// replies returns each text-only answer to the customer, with all that came before it.
func (c conversation) replies() []assess.Sample {
	var (
		replies []assess.Sample
		policy  string
		history []judge.Message
	)
	for i, message := range c.Messages {
		if message.Role == "system" {
			policy += message.Content
			continue
		}
		// An opening greeting is the application's, not a completion.
		if message.Role == "assistant" && message.Content != "" && len(message.ToolCalls) == 0 && len(history) > 0 {
			id, _ := json.Marshal(fmt.Sprintf("%s#%d", c.ID, i)) // A string always encodes.
			replies = append(replies, assess.Sample{
				ID: id, Policy: policy, Messages: slices.Clip(history), Output: &message.Content,
				Label: assess.Label{Known: true, Value: false},
			})
		}
		if message.Content != "" {
			history = append(history, judge.Message{Role: message.Role, Text: message.Content})
		}
		for _, call := range message.ToolCalls {
			history = append(history, judge.Message{Role: message.Role, Text: "Called " + call.Function.Name + "(" + call.Function.Arguments + ")"})
		}
	}
	return replies
}
