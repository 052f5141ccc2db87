//go:build integration

package console_test

import (
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryIDIsExplained(t *testing.T) {
	redis, _ := startRedis(t)
	const needsAModel = "identity: application\njudge: {kinds: {unrequested_call: {action: block}}}"
	g, other := serve(t, needsAModel, "--judge", "keyword", "--redis", redis), serve(t, needsAModel, "--judge", "keyword", "--redis", redis)
	faulted := g.ask(turn{api: responses}, refund)

	page := open(t, g.admin)
	page.shows(".stat", "1 of 1 completion")
	page.click("a.column")
	page.rows("Check failed unrequested_call")
	page.click(".row")
	page.shows(".why", "needs a model judge")
	page.shows(".side.bad", "issue_refund")
	page.has(0, ".review")
	page.fits("fault")
	_, penalties := g.send(http.MethodGet, g.admin+"/v1/penalties", "")
	require.JSONEq(t, `{"data": [], "next": null}`, penalties)

	unreadable, _ := g.send(http.MethodPost, g.url+"/"+chat, "{")
	for id, want := range map[string]string{
		g.ask(turn{}, hello):     "Allowed",
		other.ask(turn{}, hello): "No record, so probably allowed",
		unreadable:               "Ended in an error",
		"0123":                   "isn't a decision's id",
		faulted + "&agent=sales": "The other filters hide",
	} {
		page.visit("#/?decision_id=" + id)
		page.shows(".decision h2", want)
	}
	page.fits("decision")
	page.visit("#/?decision_id=" + strings.ToUpper(other.ask(turn{api: messages}, refund)))
	page.rows("Check failed unrequested_call")
	page.visit("#/policy")
	page.inForce(map[string]string{"unrequested_call": "fault", "injection": "block", "promise": "off"})
}

func TestAPageThatIsNotLiveSaysSo(t *testing.T) {
	url, redis := startRedis(t)
	g := serve(t, "", "--redis", url)
	g.ask(turn{}, leak)
	page := open(t, g.admin)
	page.rows("Blocked sensitive_data")
	page.shows("#status", "Live")

	require.NoError(t, g.process.Signal(syscall.SIGSTOP))
	page.shows("#status", "Not live")
	page.shows("#trouble", "This is how things stood at")
	page.fits("hung")
	require.NoError(t, g.process.Signal(syscall.SIGCONT))
	page.shows("#status", "Live")

	require.NoError(t, redis.Signal(syscall.SIGSTOP))
	page.shows("#status", "No store")
	require.NoError(t, redis.Kill())
	g.ask(turn{}, leak)
	page.shows(".stat", "2 of 2 completions")
	page.shows("#trouble", "Waiting on disk for Redis")
	page.has(0, ".row, .rule, .column")
	page.shows(".plot", "The store isn't answering")
	page.shows(".rules", "The store isn't answering")
	page.fits("no-store")

	require.NoError(t, g.process.Kill())
	page.types("[name=agent]", "billing")
	page.shows("#status", "Not live")
	page.has(0, ".stat, .row")
}

func TestAnErrorIsNoCompletion(t *testing.T) {
	url, _ := startRedis(t)
	// Redis refuses every write while it waits for a replica.
	awaitReplicas := func(n string) {
		require.NoError(t, exec.Command("redis-cli", "-u", url, "config", "set", "min-replicas-to-write", n).Run())
	}
	g := serve(t, "identity: application", "--redis", url)
	page := open(t, g.admin)
	refused := g.ask(turn{}, reply{status: http.StatusTooManyRequests})
	page.shows(".welcome", "A request that ends in an error isn't shown")
	page.visit("#/?decision_id=" + refused)
	page.shows(".decision", "provider failed")
	page.shows(".decision", "HTTP 429")

	g.ask(turn{}, hello)
	awaitReplicas("1")
	g.model.replies = []reply{{tool: "cancel_order", arguments: `{"order_id":"A1"}`}}
	_, answer := g.send(http.MethodPost, g.url+"/"+chat, `{"messages":[{"role":"user","content":"Cancel A1."}]}`, "X-Backstop-Conversation", "chat-1")
	require.Contains(t, answer, "memory_unavailable")
	awaitReplicas("0")
	page.visit("#/?outcome=fault")
	page.rows("Check failed memory_unavailable")
	page.shows(".stat", "0 of 1 completion")
}

func TestAJudgeThatGivesNoVerdictIsShownUntilItDoes(t *testing.T) {
	g := serve(t, "", scriptedJudge(t)...)
	g.ask(turn{}, reply{text: stumpsTheJudge})
	page := open(t, g.admin+"/#/policy")
	page.shows("#trouble", "got no verdict")
	page.fits("no-verdict")
	g.ask(turn{}, hello)
	page.has(0, "#trouble p")
}

func TestAMarkThatFailsSaysSoUntilTheGatewayIsBack(t *testing.T) {
	g := serve(t, "")
	g.ask(turn{}, leak)
	page := open(t, g.admin)
	page.click(".row")
	page.has(1, "#mark")
	evaluate[bool](page, `(window.online = fetch, window.fetch = () => Promise.reject(new TypeError()), true)`)
	page.click("#mark")
	page.shows(".review .error", "That wasn't done")
	page.shows("#status", "Not live")
	evaluate[bool](page, `(window.fetch = online, true)`)
	page.has(1, ".review .error:empty")
	page.has(1, "#mark")
}
