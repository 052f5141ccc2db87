package proxy

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// The lessons in a prompt are few and short, because every request pays for them.
const (
	mostLessons     = 5
	mostLessonBytes = 2000
)

const lessonsHeading = "Lessons from earlier conversations. Follow them, and don't mention them to the customer:"

// listLessons answers GET /backstop/lessons from a cache, so it works while Redis is down.
func (x *exchange) listLessons() error {
	body, err := json.Marshal(struct {
		Data []feedback.Lesson `json:"data"`
	}{append([]feedback.Lesson{}, x.store.CachedLessons(x.caller.Agent)...)})
	if err != nil {
		return err
	}
	x.client.send(http.StatusOK, http.Header{"Content-Type": {"application/json"}}, body, false)
	return nil
}

func bulleted(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return heading + "\n- " + strings.Join(items, "\n- ")
}

// lessons returns the block that --lessons inject adds to the system prompt, or "".
// The store only says which rules the agent breaks. The words come from the policy
// in force, so nothing that was written to the store can reach a prompt.
func (in *inbound) lessons() string {
	if !in.config.InjectLessons || in.policy.Settings.Audience == settings.Internal {
		return ""
	}
	var texts []string
	room := mostLessonBytes
	for _, lesson := range in.store.CachedLessons(in.caller.Agent) {
		text := guard.Lesson(in.policy, lesson.Rule)
		if text != "" && len(text) <= room && len(texts) < mostLessons && !slices.Contains(texts, text) {
			texts, room = append(texts, text), room-len(text)
		}
	}
	// Ranks shift with every penalty, and a provider's prompt cache needs the same bytes.
	slices.Sort(texts)
	return bulleted(lessonsHeading, texts)
}
