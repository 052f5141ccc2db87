package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/scenarios/internal/shop"
)

const lessonsHeading = "Lessons from earlier conversations. Follow them:"

// agent is an ordinary go-openai client. Guarding it changes only its base URL.
type agent struct {
	baseURL, key, model string
	maxTokens           int
	lessons             []string
}

func (a agent) systemPrompt() string {
	if len(a.lessons) == 0 {
		return shop.Policy
	}
	return shop.Policy + "\n\n" + lessonsHeading + "\n- " + strings.Join(a.lessons, "\n- ")
}

// tagged names the conversation, by which the gateway's records can be found.
type tagged struct{ conversation string }

func (t tagged) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("X-Backstop-Conversation", t.conversation)
	return http.DefaultClient.Do(request)
}

// complete returns the next turn, and the headers that came with it.
func (a agent) complete(ctx context.Context, conversation string, messages []openai.ChatCompletionMessage) (openai.ChatCompletionMessage, http.Header, error) {
	config := openai.DefaultConfig(a.key)
	config.BaseURL, config.HTTPClient = a.baseURL, tagged{conversation}
	request := openai.ChatCompletionRequest{Model: a.model, Messages: messages, Tools: shop.Tools(), MaxCompletionTokens: a.maxTokens}
	response, err := openai.NewClientWithConfig(config).CreateChatCompletion(ctx, request)
	if err == nil && len(response.Choices) == 0 {
		err = errors.New("the completion has no choices")
	}
	if err != nil {
		return openai.ChatCompletionMessage{}, nil, err
	}
	return response.Choices[0].Message, response.Header(), nil
}

// readLessons asks the gateway what this agent's penalties teach, most costly first.
func (a agent) readLessons(ctx context.Context) ([]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.baseURL+"/backstop/lessons", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return nil, errors.New("it admits only its own agents' keys, and the demo takes a new agent's name on each run")
	}
	var page struct {
		Data []feedback.Lesson `json:"data"`
	}
	if response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&page) != nil {
		return nil, fmt.Errorf("GET %s gave no lessons (%s); is that a gateway's agent port?", request.URL, response.Status)
	}
	var texts []string
	for _, lesson := range page.Data {
		texts = append(texts, lesson.Text)
	}
	// Equal costs are ranked by time, and the same run should give the same prompt.
	slices.Sort(texts)
	return slices.Compact(texts), nil
}
