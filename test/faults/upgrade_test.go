//go:build integration && linux

package faults_test

import (
	"flag"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
)

// The upgrade tests need an earlier release's binary:
//
//	git worktree add /tmp/first 68d5201 && go build -C /tmp/first ./cmd/backstop
//	go test -tags integration ./test/faults -run Upgrade -old-release /tmp/first/backstop
var oldRelease = flag.String("old-release", "", "an earlier release's `binary`, to upgrade from")

const upgradePolicy = "limits: [{name: daily, tool: issue_refund, window: 24h, max_amount: 100}]"

// fleet is gateways that share a model and a policy, and a shop whose customers talk to them.
type fleet struct {
	*shop
	model *model
	args  []string
}

func newFleet(t *testing.T, args ...string) *fleet {
	if *oldRelease == "" {
		t.Skip("run with -old-release")
	}
	f := &fleet{shop: &shop{t: t}, model: startModel(t)}
	f.args = append([]string{"--policy", gt.WriteFiles(t, t.TempDir(), "policy.yaml", upgradePolicy), "--drain-timeout", patience.String()}, args...)
	f.model.script(dictation, http.HandlerFunc(takeDictation))
	return f
}

func (f *fleet) serve(binary string) *gateway {
	return serveWith(f.t, binary, f.model, slices.Clone(f.args)...)
}

// upgrade stops all the gateways, and then starts this build on the same addresses and data.
func upgrade(gateways ...*gateway) {
	for _, g := range gateways {
		require.NoError(g.t, g.stop(syscall.SIGTERM))
	}
	for _, g := range gateways {
		address, err := url.Parse(g.url)
		require.NoError(g.t, err)
		g.binary, g.args = binary, append(g.args, "--listen", address.Host)
		g.start()
	}
}

// interrupt takes each story to each of its steps, and returns what finishes them all.
func (f *fleet) interrupt(at *gateway) (finish func(*gateway)) {
	var rests []func(*gateway)
	for _, story := range stories {
		for cut := 1; cut < len(story); cut++ {
			c := f.customer()
			c.live(story[:cut], always(at))
			rests = append(rests, func(g *gateway) { c.live(story[cut:], always(g)) })
		}
	}
	return func(g *gateway) {
		for _, rest := range rests {
			rest(g)
		}
	}
}

// label marks a false block, and returns a check that every record so far, its label and the lessons are still there.
func (g *gateway) label() (requireKept func(*gateway)) {
	for _, records := range g.penalties() {
		require.NoError(g.t, (&feedback.Client{URL: g.admin}).Label(g.t.Context(), records[0].ID, feedback.FalseBlock))
		break
	}
	taught := func(g *gateway) (rules []string) {
		for _, lesson := range gjson.Get(g.get("/v1/lessons?agent=default"), "data.#.rule").Array() {
			rules = append(rules, lesson.Str)
		}
		return rules
	}
	before, lessons := g.penalties(), taught(g)
	require.NotEmpty(g.t, lessons)
	return func(g *gateway) {
		after := g.penalties()
		for id, records := range before {
			// The first release had no such field, so it is worked out on reading.
			for i := range records {
				records[i].Outcome = feedback.OutcomeBlocked
			}
			assert.Equal(g.t, records, after[id])
		}
		assert.Subset(g.t, taught(g), lessons)
	}
}

// requireAllRecorded checks that the decisions with penalties are exactly those that blocked.
func (f *fleet) requireAllRecorded(g *gateway) {
	stored := g.penalties()
	assert.ElementsMatch(f.t, f.blocks, slices.Collect(maps.Keys(stored)))
	f.t.Logf("%d customers, %d answers, %d retries, %d blocks and %d decisions with penalties",
		f.customers.Load(), f.answers.Load(), f.retries.Load(), len(f.blocks), len(stored))
}

func TestUpgradeOfTheEmbeddedStoreUnderTraffic(t *testing.T) {
	recording := filepath.Join(t.TempDir(), "recording.jsonl")
	f := newFleet(t, "--record", recording)
	g := f.serve(*oldRelease)
	finish, requireKept := f.interrupt(g), g.label()

	stop := f.open(always(g))
	f.awaitAnswers(200)
	upgrade(g)
	f.awaitAnswers(200)
	stop()
	require.Positive(t, f.retries.Load(), "no client met the restart")

	finish(g)
	requireKept(g)
	f.requireAllRecorded(g)
	require.NoError(t, g.stop(syscall.SIGTERM))
	recorded, err := os.ReadFile(recording)
	require.NoError(t, err)
	assert.EqualValues(t, f.answers.Load(), strings.Count(string(recorded), "\n"), "recorded turns")
	replayed, err := exec.Command(binary, "replay", recording).CombinedOutput()
	assert.NoError(t, err, "%s", replayed)
}

func TestUpgradeDeliversTheOutbox(t *testing.T) {
	redis := redistest.Start(t, "--appendfsync", "always")
	f := newFleet(t, "--redis", redis.URL)
	g := f.serve(*oldRelease)
	finish := f.interrupt(g)
	redis.Kill()
	for range 20 {
		f.customer().live([]step{unverifiedRefund}, always(g))
	}
	upgrade(g)
	require.GreaterOrEqual(t, g.metric("backstop_outbox_depth"), 20)
	redis.Restart()
	g.awaitMetric("backstop_outbox_depth", 0)
	finish(g)
	f.requireAllRecorded(g)
}

func TestUpgradeOfGatewaysThatShareARedis(t *testing.T) {
	f := newFleet(t, "--redis", redistest.Start(t).URL)
	first, second := f.serve(*oldRelease), f.serve(*oldRelease)
	finish, requireKept := f.interrupt(first), first.label()

	stop := f.open(atRandom(first, second))
	f.awaitAnswers(100)
	upgrade(first, second)
	f.awaitAnswers(200)
	stop()

	finish(second)
	assert.Equal(t, 3, f.customer().race(8, []*gateway{first, second}), "refunds of 30 within a limit of 100")
	for _, g := range []*gateway{first, second} {
		g.awaitMetric("backstop_outbox_depth", 0)
	}
	requireKept(second)
	f.requireAllRecorded(second)
}
