//go:build integration

package console_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// firstRelease unpacks the embedded store that the first release wrote, whose four records are long past.
func firstRelease(t *testing.T) string {
	packed, err := os.Open("../compat/testdata/v1/embedded.db.gz")
	require.NoError(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	require.NoError(t, err)
	content, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "backstop.db"), content, 0o600))
	return dir
}

func TestOneSetOfFiltersGovernsEveryPart(t *testing.T) {
	g := serve(t, "", "--data", firstRelease(t), "--retention-age", "0")
	page := open(t, g.admin)
	old := []string{"Blocked injection", "Redacted no_codenames", "Blocked refund_unverified", "Blocked refund_unchecked"}
	page.rows(old...)
	page.shows(".stat", "this replica has counted no completion")
	page.click(`.picker a[href*="5m"]`)
	page.rows()
	page.has(0, ".rule, .column")

	g.ask(turn{agent: "billing", api: responses}, leak)
	g.ask(turn{agent: "billing", api: messages}, refund)
	g.ask(turn{agent: "billing"}, hello)
	g.ask(turn{agent: "billing"}, hello)
	g.ask(turn{}, leak)
	page.types("[name=agent]", "billing")
	page.rows("Blocked sensitive_data", "Blocked refund_unverified")
	page.shows(".stat", "2 of 4 completions")
	page.has(2, ".rule")
	page.click(`.rule[data-key="sensitive_data"]`)
	page.rows("Blocked sensitive_data")
	page.shows(".stat", "1 of 4 completions")
	page.click("a.column")
	page.until(`["since=", "until=", "agent=billing", "rule=sensitive_data"].every((part) => location.hash.includes(part))`)
	page.rows("Blocked sensitive_data")
	// The row reads the same as before the click, so only its link shows that it has been drawn again.
	page.until(`document.querySelector(".row")?.href.includes("until=") === true`)
	const filters = `location.hash.split(/[?&]/).sort().join()`
	before := evaluate[string](page, filters)
	page.click(".row")
	page.click(".back")
	page.until(filters + " === " + quote(before))
	page.click("#to-policy")
	page.shows(`.check[data-key="sensitive_data"] b`, "1")
	page.shows(`.check[data-key="refund_unverified"] b`, "0")

	page.visit("#/")
	setBound := func(name, utc string) {
		local := evaluate[string](page, fmt.Sprintf(`new Date(Date.parse(%q) - new Date(%[1]q).getTimezoneOffset() * 60000).toJSON().slice(0, 16)`, utc))
		page.sets("[name="+name+"]", local[:10])
		page.until(`!document.querySelector("[name=` + name + `_time]").disabled`)
		page.sets("[name="+name+"_time]", local[11:])
		page.until(`decodeURIComponent(location.hash).includes(` + quote(name+"="+utc[:16]) + ")")
	}
	setBound("since", "2026-12-25T12:00:00Z")
	setBound("until", "2026-12-25T17:00:00Z")
	page.rows(old...)
	page.fits("range")
	page.click("a.column")
	page.until(`!location.hash.includes("T12")`)
	page.rows(old...)
	page.click("[name=label]")
	page.rows("Redacted no_codenames")
	page.shows(".stat", "100% of the violations")
	page.click(".clear")
	page.has(7, ".row")
}

func TestLiveTrafficDisturbsNoReviewer(t *testing.T) {
	g := serve(t, "")
	for range 55 {
		g.ask(turn{}, leak)
	}
	page := open(t, g.admin+"/#/?agent=support")
	page.has(25, ".row")
	page.click(".older")
	page.has(1, ".newest")
	page.until(`Math.abs(document.querySelector('[data-key="Intercepts"]').getBoundingClientRect().top) < 2 && location.hash.includes("agent=support")`)
	page.click(".older")
	page.has(5, ".row")
	page.click(".newest")
	page.has(25, ".row")

	page.do(chromedp.KeyEvent("\t"))
	page.until(`(window.held = document.activeElement).matches(".row")`)
	for range 25 {
		g.ask(turn{}, leak)
	}
	page.shows(".stat", "80 of 80")
	page.shows(".note", "Paused")
	page.until(`document.activeElement === held`)

	page.click("#to-policy")
	page.click(`.check[data-key="sensitive_data"] summary`)
	g.ask(turn{}, leak)
	page.shows(".check[open] b", "81")
	page.until(`document.activeElement.matches(".check[open] summary")`)
}

func TestADateAloneTakesInItsWholeDay(t *testing.T) {
	g := serve(t, "")
	g.ask(turn{}, leak)
	page := open(t, g.admin)
	today := evaluate[string](page, `new Date().toLocaleDateString("sv")`)
	page.sets("[name=until]", "2020-01-01")
	page.rows()
	page.sets("[name=since]", today)
	page.shows("#status", "Check the filters")
	page.sets("[name=until]", today)
	page.rows("Blocked sensitive_data")
	page.until(`document.querySelector("[name=until]").value === ` + quote(today))
}

func TestRowsStayUnderThePointer(t *testing.T) {
	g := serve(t, "")
	g.ask(turn{}, leak)
	page := open(t, g.admin)
	page.has(1, ".row")
	at := evaluate[[]float64](page, `(document.querySelector(".row").scrollIntoView(), ((box) => [box.x + 9, box.y + 9])(document.querySelector(".row").getBoundingClientRect()))`)
	page.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
	page.has(1, ".row:hover")
	g.ask(turn{}, refund)
	page.shows(".note", "Paused")
	page.has(1, ".row")
	page.has(1, ".rule")
	page.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	page.has(2, ".row")
}

func TestAPastedIDsRecordComesFirstAndLeadsToItsWholeConversation(t *testing.T) {
	g := serve(t, "")
	g.ask(turn{conversation: "chat-1"}, refund)
	page := open(t, g.admin+"/#/?decision_id="+g.ask(turn{conversation: "chat-1"}, leak))
	page.rows("Blocked sensitive_data")
	page.until(`document.querySelector("main .card").dataset.key === "Intercepts"`)
	page.click(".row")
	page.click(`.facts a[href*="conversation="]`)
	page.rows("Blocked sensitive_data", "Blocked refund_unverified")
}

func TestARateUnderAFilterLeavesOutWhatRetentionRemoved(t *testing.T) {
	t.Parallel()
	g := serve(t, "", "--retention-count", "4")
	for range 16 {
		g.ask(turn{}, leak)
		g.ask(turn{}, hello)
		time.Sleep(150 * time.Millisecond)
	}
	require.Eventually(t, func() bool {
		_, overview := g.send(http.MethodGet, g.admin+"/v1/overview", "")
		return strings.Contains(overview, `"forgotten"`)
	}, patience, time.Second, "retention runs every 30 seconds")
	page := open(t, g.admin+"/#/?rule=sensitive_data")
	page.shows(".stat", "since the oldest record")
	rate := evaluate[float64](page, `parseFloat(document.querySelector(".stat strong").textContent)`)
	require.InDelta(t, 50, rate, 12)
}
