package judging_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/judge"
)

func TestATrialQuestionTellsAWrongSettingFromAnOutage(t *testing.T) {
	for status, wrong := range map[int]bool{401: true, 403: true, 404: true, 429: false, 503: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Should-Retry", "false")
			w.WriteHeader(status)
			fmt.Fprint(w, `{"error":{"message":"scripted"}}`)
		}))
		for _, mode := range []string{judging.OpenAI, judging.Anthropic} {
			err := judging.Config{Mode: mode, URL: server.URL}.Try(t.Context())
			require.Error(t, err)
			assert.Equal(t, wrong, errors.Is(err, judge.ErrMisconfigured), err)
		}
		server.Close()
	}
}
