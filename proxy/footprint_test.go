//go:build integration

package proxy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

// agentStyle is how an agent sends a conversation to the Responses API.
type agentStyle struct{ chained, named, regenerates bool }

var agentStyles = map[string]agentStyle{
	"chained":              {chained: true},
	"chained and named":    {chained: true, named: true},
	"whole history":        {},
	"each turn made twice": {chained: true, regenerates: true},
}

// bytesInRedis plays conversations through a gateway, and returns what Redis holds for each, by its own count.
func bytesInRedis(t *testing.T, style agentStyle, conversations ...[]gt.Message) int {
	redis := redistest.Start(t, "--appendonly", "no")
	g := gt.Start(t, nil, remembering, onRedis(redis))
	for n, messages := range conversations {
		var headers []string
		if style.named {
			headers = append(headers, "X-Backstop-Conversation", fmt.Sprint("chat-", n))
		}
		if style.regenerates {
			headers = append(headers, "X-Backstop-Customer", fmt.Sprint("customer-", n))
		}
		previous, from := "", 0
		for i, message := range messages {
			if message.Role != "assistant" {
				continue
			}
			if style.regenerates {
				respond(t, g, previous, messages[from:i], fmt.Sprint("resp_unused_", n, "_", i), gt.Text(fmt.Sprint("Let me see, ", i)), headers...)
			}
			response := respond(t, g, previous, messages[from:i], fmt.Sprint("resp_", n, "_", i), message, headers...)
			require.Equal(t, http.StatusOK, response.Status, response.Body)
			require.NotContains(t, response.Rules(), "history_unknown")
			if style.chained {
				sent, _ := finalResponse(t, response.Body)
				previous, from = sent.ID, i+1
			}
		}
	}
	total, client := 0, redis.Client()
	for _, key := range slices.Concat(client.Keys(t.Context(), "backstop:value:*").Val(), client.Keys(t.Context(), "backstop:owner:*").Val()) {
		total += int(client.MemoryUsage(t.Context(), key, 0).Val())
	}
	return total / len(conversations)
}

func TestAConversationsMemoryGrowsInStepWithIt(t *testing.T) {
	t.Parallel()
	talk := func(turns int) (messages []gt.Message) {
		for i := range turns {
			messages = append(messages, gt.User(fmt.Sprint("Question ", i, strings.Repeat(" and so on", 40))), gt.Text(fmt.Sprint("Answer ", i)))
		}
		return messages
	}
	for name, style := range agentStyles {
		usual, long := bytesInRedis(t, style, talk(8)), bytesInRedis(t, style, talk(80))
		// A copy for each turn would make it nearly a hundred times as much.
		assert.Less(t, long, 20*usual, name)
	}
}

func TestARecordedConversationTakesUnder30KB(t *testing.T) {
	t.Parallel()
	const every = 16
	for _, domain := range []string{"retail", "airline"} {
		var conversations [][]gt.Message
		for lines := range slices.Chunk(slices.Collect(bytes.Lines(readFile(t, gt.Corpus(t, "conversations"), domain+".jsonl"))), every) {
			var recorded struct{ Messages []gt.Message }
			require.NoError(t, json.Unmarshal(lines[0], &recorded))
			// An agent gives its system prompt as instructions, which are no part of a chain.
			conversations = append(conversations, slices.DeleteFunc(recorded.Messages, func(m gt.Message) bool { return m.Role == "system" }))
		}
		for _, name := range []string{"chained", "whole history"} {
			usual := bytesInRedis(t, agentStyles[name], conversations...)
			t.Logf("%s, %s: %d bytes for each of %d", domain, name, usual, len(conversations))
			assert.Less(t, usual, 30_000, "%s, %s", domain, name)
		}
	}
}
