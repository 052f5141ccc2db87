//go:build integration

// Package console_test drives the real binary's console in headless Chromium. It is
// a module of its own, so that the browser's driver stays out of the gateway's go.mod.
package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// binary is the gateway. .ci/run builds one for every suite.
var binary = os.Getenv("BACKSTOP_TEST_BINARY")

func TestMain(m *testing.M) {
	if binary != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "backstop-console-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "backstop")
	if output, err := exec.Command("go", "build", "-C", "../..", "-o", binary, "./cmd/backstop").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

// run starts the binary, waits until it has printed ready, and returns the groups that matched.
func run(t *testing.T, ready string, args ...string) []string {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	cmd := exec.Command(binary, args...)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		require.NoError(t, cmd.Wait())
		log.Close()
	})
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		output, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		if match := regexp.MustCompile(ready).FindStringSubmatch(string(output)); match != nil {
			return match[1:]
		}
		require.True(t, time.Now().Before(deadline), string(output))
	}
}

type gateway struct{ url, admin, policy string }

// serve runs a gateway before a stand-in for the model, which answers everything with reply.
func serve(t *testing.T, reply string, args ...string) gateway {
	t.Helper()
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"1","object":"chat.completion","model":"m","choices":[{"index":0,"finish_reason":"stop","message":%s}]}`, reply)
	}))
	t.Cleanup(model.Close)
	policy := t.TempDir()
	urls := run(t, `(?s)"base_url":"(.*?)".*"admin":"(.*?)"`, append([]string{
		"serve", "--upstream", model.URL, "--judge", "off", "--data", t.TempDir(), "--policy", policy,
		"--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0",
	}, args...)...)
	return gateway{urls[0], urls[1], policy}
}

// chat sends a customer's message, and returns the decision's id.
func (g gateway) chat(t *testing.T, agent, text string) string {
	t.Helper()
	body := fmt.Sprintf(`{"model":%s,"messages":[{"role":"system","content":%[1]s},{"role":"user","content":%[1]s}]}`, quote(text))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.url+"/chat/completions", strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("X-Backstop-Agent", agent)
	request.Header.Set("X-Backstop-Conversation", text[:min(len(text), 80)])
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, string(answer))
	return response.Header.Get("X-Backstop-Id")
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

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

// fits checks that nothing sticks out at a phone's width or a laptop's, and saves pictures if BACKSTOP_SCREENSHOTS names a folder.
func (p tab) fits(name string) {
	p.t.Helper()
	for _, width := range []int64{375, 1280} {
		p.do(chromedp.EmulateViewport(width, 860, chromedp.EmulateScale(1.5)))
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
