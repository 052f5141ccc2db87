package anthropic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/judge"
	"github.com/backstop-gateway/backstop/judge/internal/endpoint"
)

const (
	apiVersion = "2026-10-21"
	// longestWait ends a call whose context has no deadline.
	longestWait = 10 * time.Minute
)

type request struct {
	Model        string       `json:"model"`
	MaxTokens    int          `json:"max_tokens"`
	System       []block      `json:"system"`
	Messages     []message    `json:"messages"`
	OutputConfig outputConfig `json:"output_config,omitzero"`
}

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

type block struct {
	Type         string       `json:"type"`
	Text         string       `json:"text"`
	CacheControl cacheControl `json:"cache_control,omitzero"`
}

type cacheControl struct {
	Type string `json:"type"`
}

type outputConfig struct {
	Effort string `json:"effort,omitempty"`
	Format format `json:"format,omitzero"`
}

type format struct {
	Type string `json:"type"`
	// Schema stays raw, because a map would put the confidence before the reason.
	Schema json.RawMessage `json:"schema"`
}

type response struct {
	Content    []block `json:"content"`
	StopReason string  `json:"stop_reason"`
	Usage      struct {
		InputTokens              int `json:"input_tokens"`
		CacheCreationInputTokens int `json:"cache_creation_input_tokens"`
		CacheReadInputTokens     int `json:"cache_read_input_tokens"`
		OutputTokens             int `json:"output_tokens"`
	} `json:"usage"`
}

func post(ctx context.Context, server endpoint.Endpoint, baseURL string, r request) (*response, error) {
	target, err := url.JoinPath(baseURL, "v1/messages")
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	sent, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	sent.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "Anthropic-Version": {apiVersion}}
	if server.Key != "" {
		sent.Header.Set("Authorization", "Bearer "+server.Key)
	}
	received, err := server.Do(sent)
	if err != nil {
		return nil, err
	}
	defer received.Body.Close()
	if body, err = io.ReadAll(received.Body); err != nil {
		return nil, err
	}

	if received.StatusCode >= http.StatusBadRequest {
		var failure struct{ Error struct{ Message string } }
		_ = json.Unmarshal(body, &failure) // any other body, such as a proxy's page, is quoted as it is
		return nil, &endpoint.RefusalError{Status: received.StatusCode, Message: cmp.Or(failure.Error.Message, string(body))}
	}
	var reply *response
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("the answer is not a message: %w", err)
	}
	if reply == nil {
		return nil, errors.New("the model's server answered with no message")
	}
	return reply, nil
}

func (r *response) reply() endpoint.Reply {
	var reply endpoint.Reply
	var text strings.Builder
	for _, block := range r.Content {
		switch block.Type {
		case "text":
			text.WriteString(block.Text)
		case "thinking", "redacted_thinking":
			reply.Thought = true
		}
	}
	reply.Answer = judge.Answer{
		Text:         text.String(),
		InputTokens:  r.Usage.InputTokens + r.Usage.CacheCreationInputTokens + r.Usage.CacheReadInputTokens,
		OutputTokens: r.Usage.OutputTokens,
	}
	switch r.StopReason {
	case "end_turn", "stop_sequence", "":
	case "max_tokens":
		reply.CutOff = true
	case "refusal":
		reply.Unfinished = fmt.Errorf("%w: the model declined to judge", judge.ErrNoVerdict)
	default:
		reply.Unfinished = fmt.Errorf("%w: the model stopped for %.40q", judge.ErrNoVerdict, r.StopReason)
	}
	return reply
}
