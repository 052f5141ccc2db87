//go:build integration

package console_test

import "testing"

func TestActionsShowTheMoneyAndReleaseACallThatNeverRan(t *testing.T) {
	g := serve(t, "identity: application\nrefunds: {cap: 10, approve_up_to: 50}\n")
	refundOf := func(amount string) reply {
		return reply{tool: "issue_refund", arguments: `{"order_id":"A1","amount":` + amount + "}"}
	}
	g.ask(turn{conversation: "chat-1"}, refundOf("40"))
	for range 2 {
		g.ask(turn{conversation: "chat-2"}, refundOf("70.25"))
	}
	g.ask(turn{conversation: "chat-3"}, refund)
	page := open(t, g.admin)
	page.click("#to-actions")
	page.rows("Held issue_refund", "No result yet issue_refund")
	page.until(`document.querySelector("main .card").dataset.key === "Waiting for approval"`)
	page.shows(".stat", "Delivered5.00")
	page.shows(".stat", "Stopped70.25")
	page.click(".action summary")
	page.fits("release")

	page.click(".release")
	page.shows(".action", "Released")
	page.shows(".stat", "Delivered0in")
	g.ask(turn{conversation: "chat-4"}, refund)
	page.shows(".stat", "Delivered5.00")
	page.click("a.row")
	page.shows(".review", "issue_refund of 40.00")
}
