//go:build integration

package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

const askAPerson = "identity: application\nrefunds: {cap: 1, approve_up_to: 100}\n"

func TestAPersonDecidesOnTheRecordsPage(t *testing.T) {
	g := serve(t, askAPerson)
	g.ask(turn{conversation: "chat-1"}, refund)
	page := open(t, g.admin)
	page.shows(".row", "Held")
	page.click(".row")
	page.shows(".review", "issue_refund of 5.00")
	page.fits("approval")
	page.types("[name=by]", "Night shift")
	page.click("#approve")
	page.shows(".review", "Approved, and not made yet")
	page.has(0, "#approve, #deny, #mark")

	g.ask(turn{conversation: "chat-1"}, refund)
	page.shows(".review", "Approved and delivered")
	_, actions := g.send(http.MethodGet, g.admin+"/v1/actions", "")
	require.Contains(t, actions, `"approved_by":"Night shift"`)

	g.ask(turn{conversation: "chat-1", words: "And the postage?"}, reply{tool: "issue_refund", arguments: `{"order_id":"A1","amount":6}`})
	page.click(".back")
	page.has(2, ".row")
	page.click(".row")
	page.click("#deny")
	page.shows(".review", "Denied")
	page.shows(".review", "By Night shift")
}
