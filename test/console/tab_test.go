//go:build integration

package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, url string) tab {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	page := tab{t, ctx}
	page.do(chromedp.EmulateViewport(1280, 860), chromedp.Navigate(url))
	return page
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

func evaluate[Result any](p tab, expression string) Result {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[Result](expression))
	require.NoError(p.t, err, expression)
	return result
}

func (p tab) until(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience / 3); !evaluate[bool](p, "Boolean("+condition+")"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.FailNow(p.t, "never true: "+condition, evaluate[string](p, "document.body.innerText"))
		}
	}
}

// shows waits until an element has the text.
func (p tab) shows(selector, text string) {
	p.t.Helper()
	p.until(fmt.Sprintf("[...document.querySelectorAll(%s)].some((node) => node.textContent.includes(%s))", quote(selector), quote(text)))
}

func (p tab) has(n int, selector string) {
	p.t.Helper()
	p.until(fmt.Sprintf("document.querySelectorAll(%s).length === %d", quote(selector), n))
}

func (p tab) click(selector string) {
	p.t.Helper()
	p.shows(selector, "")
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p tab) types(selector, text string) {
	p.t.Helper()
	p.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// rows waits until the list has exactly these, each as its outcome and rule, in any order.
func (p tab) rows(want ...string) {
	p.t.Helper()
	p.until(`document.body.dataset.state === "live" && [...document.querySelectorAll(".row")]` +
		`.map((row) => row.querySelector(".outcome").textContent + " " + row.querySelector(".name").textContent).sort().join() === ` +
		quote(strings.Join(slices.Sorted(slices.Values(want)), ",")))
}

// visit changes the address, and waits for its page.
func (p tab) visit(hash string) {
	p.t.Helper()
	evaluate[bool](p, `(document.body.dataset.state = "", location.hash = `+quote(hash)+`, true)`)
	p.until(`["live", "partial"].includes(document.body.dataset.state)`)
}

// sets fills in a field that takes no typing.
func (p tab) sets(selector, value string) {
	p.t.Helper()
	p.shows(selector, "")
	evaluate[bool](p, fmt.Sprintf(`Object.assign(document.querySelector(%s), {value: %s}).dispatchEvent(new Event("change"))`, quote(selector), quote(value)))
}

// download presses the button, and returns the path of the file that it saves.
func (p tab) download(pattern string) string {
	p.t.Helper()
	folder := p.t.TempDir()
	_, err := chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder})
	require.NoError(p.t, err)
	p.click("#download")
	var files []string
	require.Eventually(p.t, func() bool {
		files, _ = filepath.Glob(filepath.Join(folder, pattern))
		return len(files) == 1
	}, patience, 50*time.Millisecond)
	return files[0]
}

// fits checks that a finger can hit a bar and nothing sticks out, at a phone's width or a laptop's, and saves pictures if BACKSTOP_SCREENSHOTS names a folder.
func (p tab) fits(name string) {
	p.t.Helper()
	for _, width := range []int64{375, 1280} {
		p.do(chromedp.EmulateViewport(width, 860, chromedp.EmulateScale(1.5)))
		p.until(`document.querySelector(".column") === null || document.querySelector(".column").offsetWidth >= 20`)
		require.LessOrEqual(p.t, evaluate[int64](p, "document.documentElement.scrollWidth"), width, name)
		if dir := os.Getenv("BACKSTOP_SCREENSHOTS"); dir != "" {
			p.do(chromedp.EmulateViewport(width, max(860, 1700-width), chromedp.EmulateScale(1.5)))
			evaluate[bool](p, "(scrollTo(0, 0), true)")
			picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
			require.NoError(p.t, err)
			require.NoError(p.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o644))
		}
	}
	p.do(chromedp.EmulateViewport(1280, 860))
}
