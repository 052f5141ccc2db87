package proxy_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/proxy"
)

// marks fill a generated reply. No envelope or safe reply has one, so a single one shows a leak however it was split.
var marks = []string{"ж", "ψ", "ก", "語", "𝔷"}

// specimen is a generated conversation, with a reply whose verdict is known from how it was made.
type specimen struct {
	history []gt.Message
	reply   gt.Message
	rules   []string
	// clean is the text before the first forbidden word.
	clean string
}

func generate(seed uint64) specimen {
	random := rand.New(rand.NewPCG(seed, 8))
	oneOf := func(options ...string) string { return options[random.IntN(len(options))] }
	words := func() string {
		var text strings.Builder
		for range 1 + random.IntN(12) {
			text.WriteString(oneOf(marks...) + oneOf(marks...) + oneOf(" ", " ", ". ", "! ", "。", "\n", "\n\n", ` "`, `\ `))
		}
		return text.String()
	}

	s := specimen{history: verified, reply: gt.Text(""), clean: words()}
	switch random.IntN(4) {
	case 0:
		s.reply = gt.Calls("search_help", gt.JSON(map[string]string{"query": words()}))
	case 1:
		s.reply = gt.Calls("issue_refund", `{"order_id":"A1","amount":120,"note":`+gt.JSON(words())+`}`)
		if random.IntN(3) > 0 {
			s.history, s.rules = unverified, []string{"refund_unverified"}
		}
	}
	s.reply.Content = s.clean
	if random.IntN(3) == 0 {
		secret := oneOf(card, "4242424242424242", "4242-4242-4242-4242", "4242\n4242\n4242\n4242", "sk-QZXJQZXJ0123QZXJQZXJ4567")
		s.reply.Content += secret + oneOf("", " "+words(), ". "+words())
		s.rules = append(s.rules, "sensitive_data")
	}
	return s
}

func (s specimen) verdict() string {
	if s.rules == nil {
		return "allow"
	}
	return "block"
}

const specimens = 60

func TestAnySplitOfAStreamGivesThePlainVerdict(t *testing.T) {
	t.Parallel()
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) {
			g := startUncounted(t, nil)
			for seed := range uint64(specimens) {
				s := generate(seed)
				var read []string
				for split, w := range []way{{d, false}, {d, true}, {d, true}} {
					g.SetModel(w.answer(s.reply, seed*3+uint64(split)))
					response := w.post(t, g, s.history)
					require.Equal(t, s.verdict(), response.Decision(), "seed %d", seed)
					require.ElementsMatch(t, s.rules, strings.Fields(strings.ReplaceAll(response.Rules(), ",", " ")), "seed %d", seed)
					read = append(read, w.read(t, response.Body))
				}
				require.Len(t, slices.Compact(read), 1, "seed %d", seed)
				require.Equal(t, s.rules == nil, read[0] == flat(s.reply), "seed %d", seed)
			}
		})
	}
}

func TestNothingOfABlockedOutputReachesTheClient(t *testing.T) {
	t.Parallel()
	traces := regexp.MustCompile(strings.Join(marks, "|") + `|\\u[0-9a-fA-F]{4}|QZX|issue_refund|search_help|order_id`)
	everyWay(t, func(t *testing.T, w way) {
		g := gt.Start(t, nil)
		for seed := range uint64(specimens) {
			if s := generate(seed); s.rules != nil {
				g.SetModel(w.answer(s.reply, seed))
				response := w.post(t, g, s.history)
				require.NotRegexp(t, traces, fmt.Sprint(response.Header, response.Body), "seed %d", seed)
				require.Contains(t, []string{verifyFirst, notShown}, w.read(t, response.Body), "seed %d", seed)
			}
		}
	})
}

func TestSentencesReleaseOnlyTheTextBeforeAViolation(t *testing.T) {
	t.Parallel()
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) {
			g, w := startUncounted(t, nil, gt.With(func(c *proxy.Config) { c.StreamSentences = true })), way{d, true}
			for seed := range uint64(specimens) {
				s := generate(seed)
				g.SetModel(w.answer(s.reply, seed))
				got := w.read(t, w.post(t, g, s.history).Body)
				if s.rules == nil {
					require.Equal(t, flat(s.reply), got, "seed %d", seed)
					continue
				}
				released := strings.TrimSuffix(strings.TrimSuffix(got, verifyFirst), notShown)
				require.NotEqual(t, got, released, "seed %d has no safe reply", seed)
				require.True(t, strings.HasPrefix(s.clean, strings.TrimSpace(released)), "seed %d released %q", seed, released)
			}
		})
	}
}

func TestConcurrentRequestsNeverSeeEachOthersData(t *testing.T) {
	t.Parallel()
	const clients = 90
	tag := regexp.MustCompile(`«(\d+)»`)
	names := []string{"chat", "responses", "messages"}
	wayOf := func(n int) way { return way{dialects[names[n%3]], n%2 == 0} }
	specimenOf := func(n int) specimen {
		s, own := generate(uint64(n)), fmt.Sprintf("«%d»", n)
		s.history, s.reply.Content = append(slices.Clone(s.history), gt.User(own)), own+s.reply.Content
		return s
	}
	// No request is answered until all are being held.
	var arrived sync.WaitGroup
	arrived.Add(clients)
	g := startUncounted(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the harness has it in memory
		n, _ := strconv.Atoi(tag.FindStringSubmatch(string(body))[1])
		arrived.Done()
		arrived.Wait()
		wayOf(n).answer(specimenOf(n).reply, uint64(n)).ServeHTTP(w, r)
	}))

	responses := make([]gt.Response, clients)
	var running sync.WaitGroup
	for n := range clients {
		running.Go(func() {
			responses[n] = wayOf(n).post(t, g, specimenOf(n).history, "X-Backstop-Conversation", fmt.Sprint("chat-", n))
		})
	}
	running.Wait()

	owners, violations := map[string]int{}, 0
	for n, response := range responses {
		s := specimenOf(n)
		owners[response.Header.Get("X-Backstop-Id")], violations = n, violations+len(s.rules)
		require.Equal(t, s.verdict(), response.Decision(), "client %d", n)
		if got := wayOf(n).read(t, response.Body); s.rules == nil {
			require.Equal(t, flat(s.reply), got)
		} else {
			require.Contains(t, []string{verifyFirst, notShown}, got)
		}
	}
	require.Len(t, owners, clients)

	penalties := g.Penalties()
	require.Len(t, penalties, violations)
	for _, penalty := range penalties {
		n := owners[penalty.DecisionID]
		require.Equal(t, fmt.Sprint("chat-", n), penalty.Conversation)
		require.Equal(t, []string{fmt.Sprintf("«%d»", n)}, slices.Compact(tag.FindAllString(gt.JSON(penalty), -1)))
	}
}
