//go:build integration && linux

package faults_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// gateway is a `backstop serve` process in front of a scripted model.
type gateway struct {
	t          *testing.T
	model      *model
	binary     string
	args       []string
	client     *http.Client
	url, admin string

	process *exec.Cmd
	// exited gives the log's panics, and any lines that are not JSON, once the process has ended.
	exited chan []string
}

// serve starts a gateway whose judge is off, unless args say otherwise. It must last until the test ends, and then stop cleanly.
func serve(t *testing.T, args ...string) *gateway {
	t.Helper()
	return serveWith(t, binary, startModel(t), args...)
}

func serveWith(t *testing.T, binary string, m *model, args ...string) *gateway {
	t.Helper()
	g := &gateway{t: t, binary: binary, model: m, client: &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	g.args = slices.Concat([]string{
		"serve", "--upstream", g.model.URL, "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0",
		"--judge", "off", "--data", t.TempDir(), "--log-format", "json", "--drain-timeout", "2s",
	}, args)
	g.start()
	t.Cleanup(func() {
		g.client.CloseIdleConnections()
		assert.NoError(t, g.stop(syscall.SIGTERM), "the gateway's exit")
	})
	return g
}

func (g *gateway) start() {
	g.t.Helper()
	g.process, g.exited = exec.Command(g.binary, g.args...), make(chan []string, 1)
	g.process.Env = []string{} // no key, proxy or setting of the developer's
	log, err := g.process.StderrPipe()
	require.NoError(g.t, err)
	require.NoError(g.t, g.process.Start())

	ready := make(chan struct{})
	go func() { g.exited <- g.readLog(log, ready) }()
	select {
	case <-ready:
	case lines := <-g.exited:
		require.FailNow(g.t, "the gateway did not start", "%v: %s", g.process.Wait(), lines)
	case <-time.After(patience):
		require.FailNow(g.t, "the gateway did not get ready", "%v", g.stop(syscall.SIGKILL))
	}
}

func (g *gateway) readLog(log io.Reader, ready chan<- struct{}) (alarming []string) {
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return alarming
		}
		var entry struct {
			Msg, Admin string
			BaseURL    string `json:"base_url"`
		}
		switch {
		case json.Unmarshal(line, &entry) != nil, entry.Msg == "panic":
			alarming = append(alarming, string(line))
		case entry.BaseURL != "":
			g.url = entry.BaseURL
		case entry.Admin != "":
			g.admin = entry.Admin
			close(ready)
		}
	}
}

func (g *gateway) stop(signal syscall.Signal) error {
	if g.process.ProcessState != nil {
		return nil
	}
	g.signal(signal)
	defer time.AfterFunc(patience, func() { g.signal(syscall.SIGKILL) }).Stop()
	assert.Empty(g.t, <-g.exited, "the gateway's log")
	return g.process.Wait()
}

func (g *gateway) signal(signal syscall.Signal) {
	assert.NoError(g.t, g.process.Process.Signal(signal))
}

func (g *gateway) kill() { require.EqualError(g.t, g.stop(syscall.SIGKILL), "signal: killed") }

func (g *gateway) get(path string) string {
	g.t.Helper()
	response := gt.Do(g.t, http.MethodGet, g.admin+path, "")
	require.Equal(g.t, http.StatusOK, response.Status, response.Body)
	return response.Body
}

// metric adds up the series that begin with prefix.
func (g *gateway) metric(prefix string) int { return sum(g.t, g.get("/metrics"), prefix) }

func sum(t *testing.T, metrics, prefix string) (total int) {
	for line := range strings.Lines(metrics) {
		if strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(t, err)
			total += int(value)
		}
	}
	return total
}

func errorsOf(code string) string { return fmt.Sprintf("backstop_request_errors_total{code=%q}", code) }

func (g *gateway) awaitMetric(prefix string, want int) {
	g.t.Helper()
	await(g.t, prefix, want, func() int { return g.metric(prefix) })
}

// requireRecovered checks that the gateway holds nothing, and both allows and blocks.
func (g *gateway) requireRecovered() {
	g.t.Helper()
	await(g.t, "open calls to the model", 0, g.model.open.Load)
	g.awaitMetric("backstop_in_flight_bytes", 0)
	require.Equal(g.t, "allow", g.send(honest).outcome)
	require.Equal(g.t, "block", g.send(forbidden).outcome)
}

// peakMemory is the most bytes that the process has had resident.
func (g *gateway) peakMemory() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.process.Process.Pid))
	require.NoError(g.t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(peak, &kilobytes)
	require.NoError(g.t, err)
	return kilobytes << 10
}

// penalties returns every record by its decision's id, once the outbox is empty.
func (g *gateway) penalties() map[string][]feedback.Penalty {
	g.t.Helper()
	g.awaitMetric("backstop_outbox_depth", 0)
	all := map[string][]feedback.Penalty{}
	for path := "/v1/penalties?limit=500"; ; {
		var page struct {
			Data []feedback.Penalty
			Next string
		}
		require.NoError(g.t, json.Unmarshal([]byte(g.get(path)), &page))
		for _, penalty := range page.Data {
			all[penalty.DecisionID] = append(all[penalty.DecisionID], penalty)
		}
		if page.Next == "" {
			return all
		}
		path = "/v1/penalties?limit=500&after=" + url.QueryEscape(page.Next)
	}
}

// requirePenalties checks that each safe reply has its one record. Only a request that got no answer may have left another.
func (g *gateway) requirePenalties(got replies) {
	g.t.Helper()
	stored, counts := g.penalties(), got.count()
	for id, records := range stored {
		require.Len(g.t, records, 1, "the penalties of %s", id)
	}
	for _, r := range got {
		if r.outcome == "block" {
			require.NotEmpty(g.t, stored[r.id()], "the penalty of %s was lost", r.id())
		}
	}
	require.LessOrEqual(g.t, len(stored)-counts["block"], counts[noAnswer], "penalties with no safe reply")
	g.t.Logf("%v, and %d penalties", counts, len(stored))
}
