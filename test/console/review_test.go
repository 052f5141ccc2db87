//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

func TestAnOperatorSignsInMarksAFalseBlockAndSignsOut(t *testing.T) {
	const token = "a-token-for-this-test"
	t.Setenv("BACKSTOP_ADMIN_TOKEN", token)
	g := serve(t, "")
	g.ask(turn{}, leak)
	g.ask(turn{conversation: "chat-1"}, leak)
	asOperator := func(method, route, body string) {
		g.send(method, g.admin+route, body, "Authorization", "Bearer "+token)
	}

	page := open(t, g.admin)
	page.types("#token", "wrong\r")
	page.shows(".error", "didn't accept")
	page.fits("sign-in")
	page.types("#token", token+"\r")
	page.click(".row")
	page.has(1, "#mark")
	at := evaluate[[]float64](page, `(({x, y}) => [x + 10, y + 10])(document.querySelector("#mark").getBoundingClientRect())`)
	page.do(chromedp.MouseClickXY(at[0], at[1]))
	page.has(1, "#marked")
	page.until(fmt.Sprintf(`document.elementFromPoint(%f, %f).id === "marked" && document.activeElement.id === "marked"`, at[0], at[1]))
	page.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))

	example, err := os.ReadFile(page.download("sensitive_data_*.yaml"))
	require.NoError(t, err)
	g.write("example.yaml", string(example))
	report, err := exec.Command(binary, "test", g.policy).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(report), "sensitive_data fired")
	page.shows(".review", "fails until the rule is mended")
	page.fits("false-block")

	page.click(".back")
	page.shows(".rule .false-rate", "50%")
	page.shows(".row:focus", "False block")
	page.click(".row")
	page.click("#unmark")
	page.has(1, "#mark")

	id := evaluate[string](page, `new URLSearchParams(location.hash.split("?")[1]).get("id")`)
	asOperator(http.MethodPut, "/v1/penalties/"+id+"/label", `{"label":"false_block"}`)
	page.has(1, "#marked")
	asOperator(http.MethodDelete, "/v1/penalties?conversation=chat-1", "")
	page.shows("h1", "There is no such record")
	page.has(0, ".turn, #trouble p")
	page.fits("missing")

	page.click("#sign-out")
	page.has(1, "#token")
	page.until(`sessionStorage.length === 0 && !document.querySelector(".error, #sign-out")`)
}

func TestAnAgentsOwnLimitIsNotOfferedAsATest(t *testing.T) {
	g := serve(t, "agents: {support: {identity: application, limits: [{name: tiny, tool: issue_refund, per: order, window: 1h, max_amount: 1}]}}")
	g.ask(turn{}, refund)
	page := open(t, g.admin+"/#/?rule=tiny")
	page.click(".row")
	page.click("#mark")
	page.shows(".review", "No test runs a limit")
	page.has(0, "#download")
}
