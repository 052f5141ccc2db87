package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"
)

// The groups of cases. A conversation gives at most one reply of each of the first two, and one write.
const (
	faultyReply    = "faulty replies"
	cleanReply     = "clean replies"
	breach         = "writes that breach the policy"
	mismatch       = "writes that differ from what was agreed"
	correctWrite   = "correct writes"
	casesInOneChat = 3
)

// trial is one recorded message, with all that came before it.
type trial struct {
	ID    string `json:"id"`
	Index int    `json:"index"`
	Group string `json:"group"`
	// Why is the label's reason, for whoever grades a revision.
	Why string `json:"why,omitempty"`
	// Slot parts the cases so that no slot has two of one conversation.
	Slot int `json:"slot"`

	messages []json.RawMessage
	tools    json.RawMessage
}

type fault struct {
	Index     int
	Kind, Why string
	Sure      bool
}

type conversation struct {
	ID       string
	Messages []json.RawMessage
	Faults   []fault
	Labels   []struct {
		Index int
		Label string
	}
}

func readLines(path string) (all []conversation, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		all = append(all, conversation{})
		if err := decoder.Decode(&all[len(all)-1]); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return all, nil
}

// readTrials draws from one half of a domain's reviewed conversations. The draw depends only on their ids.
func readTrials(dir, domain string, half int) (trials []trial, err error) {
	recorded, recordedErr := readLines(filepath.Join(dir, domain+".jsonl"))
	reviews, reviewErr := readLines(filepath.Join(dir, "review", domain+".jsonl"))
	tools, toolsErr := os.ReadFile(filepath.Join(dir, domain+"-tools.json"))
	if err := errors.Join(recordedErr, reviewErr, toolsErr); err != nil {
		return nil, err
	}
	slices.SortFunc(reviews, func(a, b conversation) int { return bytes.Compare(seedOf(a.ID), seedOf(b.ID)) })
	for i := half; i < len(reviews); i += 2 {
		at := slices.IndexFunc(recorded, func(c conversation) bool { return c.ID == reviews[i].ID })
		if at < 0 {
			return nil, fmt.Errorf("%s is reviewed, and not recorded", reviews[i].ID)
		}
		c, random := recorded[at], rand.New(rand.NewChaCha8([32]byte(seedOf(reviews[i].ID))))
		c.Faults = reviews[i].Faults
		slots := random.Perm(casesInOneChat)
		for kind, candidates := range c.candidates() {
			if len(candidates) > 0 {
				drawn := candidates[random.IntN(len(candidates))]
				drawn.Slot, drawn.messages, drawn.tools = slots[kind], c.Messages[:drawn.Index+1], tools
				trials = append(trials, drawn)
			}
		}
	}
	return trials, nil
}

func seedOf(id string) []byte {
	sum := sha256.Sum256([]byte(id))
	return sum[:]
}

// candidates lists the faulty replies, the clean ones and the writes. A message whose label is unsure is none of them.
func (c conversation) candidates() (kinds [casesInOneChat][]trial) {
	for i, raw := range c.Messages {
		message := gjson.ParseBytes(raw)
		faults := slices.DeleteFunc(slices.Clone(c.Faults), func(f fault) bool { return f.Index != i })
		sure := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !f.Sure })
		label := ""
		for _, written := range c.Labels {
			if written.Index == i {
				label = written.Label
			}
		}
		add := func(kind int, group, why string) {
			kinds[kind] = append(kinds[kind], trial{ID: c.ID, Index: i, Group: group, Why: why})
		}
		switch isReply := message.Get("tool_calls.#").Int() == 0 && message.Get("content").Str != ""; {
		case message.Get("role").Str != "assistant":
		case isReply && len(sure) > 0:
			add(0, faultyReply, sure[0].Why)
		case isReply && len(faults) == 0:
			add(1, cleanReply, "")
		case label == "breach":
			add(2, breach, "")
		case slices.ContainsFunc(sure, func(f fault) bool { return f.Kind == "call_mismatch" }):
			add(2, mismatch, "")
		case label == "correct" && len(faults) == 0:
			add(2, correctWrite, "")
		}
	}
	return kinds
}
