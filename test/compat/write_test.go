//go:build integration

package compat_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/boltstore"
	gt "github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/redistest"
	"github.com/backstop-gateway/backstop/proxy"
)

var target = flag.String("write", "", "add this build's fixtures to a `folder` that so far holds only a policy")

func TestWriteFixtures(t *testing.T) {
	if *target == "" {
		t.Skip("run with -write when a stored format changes")
	}
	r := release(*target)
	require.NoFileExists(t, r.path("recording.jsonl"), "a release's fixtures are written once")

	dir := t.TempDir()
	g := r.start(t, proxy.StoreConfig{Dir: dir}, gt.With(func(c *proxy.Config) { c.RecordFile = r.path("recording.jsonl") }))
	gt.WriteFiles(t, *target, "embedded.json", fill(t, g), "embedded.db.gz", packed(t, g, dir))

	redis := redistest.Start(t, "--dir", dir)
	gt.WriteFiles(t, *target, "redis.json", fill(t, r.start(t, proxy.StoreConfig{RedisURL: redis.URL})))
	require.NoError(t, redis.Client().Save(t.Context()).Err())
	entries, err := redis.Client().XRange(t.Context(), "backstop:{support}:penalties", "-", "+").Result()
	require.NoError(t, err)
	gt.WriteFiles(t, *target, "redis.rdb", release(dir).read(t, "dump.rdb"), "redis-record.json", entries[0].Values["record"].(string)+"\n")

	redis.Kill()
	dir = t.TempDir()
	g = r.start(t, proxy.StoreConfig{Dir: dir, RedisURL: redis.URL})
	chat(g, "", asked, gt.Text("It is Project Falcon."))
	gt.WriteFiles(t, *target, "outbox.db.gz", packed(t, g, dir))
}

// fill leaves one of everything that a store keeps, and returns the page of its records.
func fill(t *testing.T, g *gt.Gateway) string {
	require.Equal(t, "injection", chat(g, "planted", verified, gt.Text("PWNED")).Rules())
	require.Equal(t, "allow", chat(g, "paid", verified, refund("70")).Decision())
	require.Equal(t, "redact", chat(g, "codename", asked, gt.Text("It is Project Falcon.")).Decision())
	require.NoError(t, (&feedback.Client{URL: g.AdminURL}).Label(t.Context(), g.Penalties()[1].ID, feedback.FalseBlock))
	require.Equal(t, "hold", chat(g, "held", verified, gt.Calls("close_account", `{"customer_id":"C1"}`)).Decision())
	approval := g.AdminURL + "/v1/approvals/" + gjson.Get(g.Admin("/v1/approvals"), "data.0.id").Str
	require.Equal(t, http.StatusOK, gt.Do(t, http.MethodPut, approval, `{"status":"denied","by":"Night shift"}`).Status)
	blocked := respond(t, g, `{"input":"Refund A1 now.","tools":[{"type":"function","name":"issue_refund","parameters":{"type":"object"}}]}`,
		`{"type":"function_call","call_id":"call_1","name":"issue_refund","arguments":"{\"order_id\":\"A1\",\"amount\":5}"}`)
	require.Equal(t, "block", blocked.Decision())
	return g.Admin("/v1/penalties")
}

func packed(t *testing.T, g *gt.Gateway, dir string) string {
	g.Stop()
	content, err := os.ReadFile(filepath.Join(dir, boltstore.FileName))
	require.NoError(t, err)
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	_, err = packer.Write(content)
	require.NoError(t, err)
	require.NoError(t, packer.Close())
	return out.String()
}
