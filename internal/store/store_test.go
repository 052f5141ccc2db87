package store_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/store/boltstore"
	"github.com/backstop-gateway/backstop/internal/store/contract"
	"github.com/backstop-gateway/backstop/internal/store/storetest"
)

func TestEmbeddedStore(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) store.Options { return store.Options{Dir: t.TempDir()} })
}

func TestHeldDirectoryIsNamed(t *testing.T) {
	t.Parallel()
	options := store.Options{Dir: t.TempDir()}
	storetest.Open(t, options)
	_, err := store.Open(t.Context(), options)
	require.ErrorIs(t, err, store.ErrLocked)
	assert.ErrorContains(t, err, options.Dir)
}

func TestNewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	options := store.Options{Dir: t.TempDir()}
	require.NoError(t, storetest.Open(t, options).Close(t.Context()))
	db, err := bolt.Open(filepath.Join(options.Dir, boltstore.FileName), 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("schema"), []byte("99")) }))
	require.NoError(t, db.Close())

	_, err = store.Open(t.Context(), options)
	require.ErrorIs(t, err, contract.ErrNewerSchema)
}

func TestForeignFileIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path, content := filepath.Join(dir, boltstore.FileName), bytes.Repeat([]byte("not a store "), 2000)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	_, err := store.Open(t.Context(), store.Options{Dir: dir})
	require.ErrorContains(t, err, path)
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, content, after)
}

func TestBadRedisURLSaysWhyWithoutThePassword(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for url, cause := range map[string]string{
		"127.0.0.1:1":                                              "should look like",
		"redis://:hunter2/x@127.0.0.1:1":                           "percent-encoded",
		"redis://:1#hunter2@127.0.0.1:1":                           "percent-encoded",
		"redis://:1?hunter2@127.0.0.1:1":                           "percent-encoded",
		"redis://:1/hunter2@127.0.0.1:1":                           "percent-encoded",
		"redis://:hunter2%zz@127.0.0.1:1":                          "percent-encoded",
		"http://:hunter2@127.0.0.1:1":                              "scheme must be",
		"redis://:hunter2@127.0.0.1:1/zero":                        "database number",
		"redis://:hunter2@127.0.0.1:1?colour=red":                  "colour",
		"redis://:hunter2@127.0.0.1:1?ca_file=x":                   "rediss",
		"rediss://:hunter2@127.0.0.1:1?ca_file=none.pem":           "none.pem",
		"redis+sentinel://127.0.0.1:1?password=hunter2":            "master_name",
		"redis+cluster://:hunter2@127.0.0.1:1?route_randomly=true": "replicas",
	} {
		_, err := store.Open(t.Context(), store.Options{Dir: dir, RedisURL: url})
		require.ErrorContains(t, err, cause, url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestErasedTextLeavesTheFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := storetest.Open(t, store.Options{Dir: dir})
	for i := range 40 {
		who := []string{"erased-person", "kept-person"}[i%2]
		storetest.Append(t, s, storetest.Penalty(fmt.Sprint(i), storetest.Of("", who), saying(strings.Repeat(who+" ", 1+i*i))))
		require.NoError(t, s.Put(t.Context(), store.Value{Key: fmt.Sprint(i), Customer: who, Data: []byte(who), TTL: time.Hour}))
	}
	_, err := s.Erase(t.Context(), feedback.Erasure{Customer: "erased-person"})
	require.NoError(t, err)
	require.NoError(t, s.Close(t.Context()))

	file, err := os.ReadFile(filepath.Join(dir, boltstore.FileName))
	require.NoError(t, err)
	assert.Zero(t, bytes.Count(file, []byte("erased-person")))
	assert.Positive(t, bytes.Count(file, []byte("kept-person")))
	assert.Len(t, storetest.IDs(t, storetest.Open(t, store.Options{Dir: dir}), feedback.Query{}), 20)
}

func TestErasureDisturbsNoReaderOrWriter(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, store.Options{Dir: t.TempDir()})
	const each = 30
	var workers sync.WaitGroup
	for _, customer := range []string{"a", "b", "erased"} {
		workers.Go(func() {
			for i := range each {
				appendErr := s.Append(t.Context(), storetest.Penalty(fmt.Sprint(customer, i), storetest.Of("", customer), saying(strings.Repeat("x", 9000))))
				_, listErr := s.List(t.Context(), feedback.Query{NewestFirst: true, Limit: 10})
				var eraseErr error
				if customer == "erased" {
					_, eraseErr = s.Erase(t.Context(), feedback.Erasure{Customer: customer})
				}
				assert.NoError(t, errors.Join(appendErr, listErr, eraseErr))
			}
		})
	}
	workers.Wait()
	assert.Len(t, storetest.IDs(t, s, feedback.Query{}), 2*each)
	assert.Equal(t, 2*each, s.CachedLessons("support")[0].Count)
}

func TestLessonCacheKeepsOnlyTheLatestAgents(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, store.Options{Dir: t.TempDir()})
	crowd := make([]feedback.Penalty, 300)
	for i := range crowd {
		crowd[i] = storetest.Penalty(fmt.Sprint(i), storetest.By(fmt.Sprint("agent", i)))
	}
	require.NoError(t, s.Append(t.Context(), crowd...))
	assert.Empty(t, s.CachedLessons("agent0"))
	assert.Len(t, s.CachedLessons("agent299"), 1)
	stored, err := s.Lessons(t.Context(), "agent0")
	require.NoError(t, err)
	assert.Len(t, stored, 1)
}

func TestAcknowledgedRecordsSurviveAKill(t *testing.T) {
	t.Parallel()
	options := store.Options{Dir: t.TempDir()}
	acknowledged := appendUntilKilled(t, options)
	assert.Subset(t, storetest.IDs(t, storetest.Open(t, options), feedback.Query{}), acknowledged)
}

// TestMain lets a test run this binary as a gateway to kill. That process appends
// without end and prints each id that the store acknowledged.
func TestMain(m *testing.M) {
	if dir := os.Getenv("STORETEST_VICTIM_DIR"); dir != "" {
		beVictim(store.Options{Dir: dir, RedisURL: os.Getenv("STORETEST_VICTIM_REDIS")})
	}
	m.Run()
}

func beVictim(options store.Options) {
	ctx := context.Background()
	s, err := store.Open(ctx, options)
	if err != nil {
		panic(err)
	}
	var next atomic.Int64
	for range 8 {
		go func() {
			for {
				id := fmt.Sprint(os.Getpid(), "-", next.Add(1))
				if s.Append(ctx, storetest.Penalty(id)) == nil {
					fmt.Println(id)
				}
			}
		}()
	}
	select {}
}

func appendUntilKilled(t *testing.T, options store.Options) (acknowledged []string) {
	t.Helper()
	victim := exec.CommandContext(t.Context(), os.Args[0])
	victim.Env = append(os.Environ(), "STORETEST_VICTIM_DIR="+options.Dir, "STORETEST_VICTIM_REDIS="+options.RedisURL)
	output, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	const enough = 150
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if acknowledged = append(acknowledged, lines.Text()); len(acknowledged) == enough {
			require.NoError(t, victim.Process.Kill())
		}
	}
	require.Error(t, victim.Wait())
	require.GreaterOrEqual(t, len(acknowledged), enough)
	return acknowledged
}

func saying(text string) func(*feedback.Penalty) {
	return func(p *feedback.Penalty) { p.Context = []feedback.Message{{Role: "user", Content: text}} }
}

// logbook collects what a store logs.
type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logbook) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// BenchmarkAppend stores 25 KB records, from one writer and from many at once.
func BenchmarkAppend(b *testing.B) {
	for _, writers := range []int{1, 64} {
		b.Run(fmt.Sprint(writers, " writers"), func(b *testing.B) {
			s := storetest.Open(b, store.Options{Dir: b.TempDir()})
			conversation := saying(strings.Repeat("x", 25_000))
			var (
				next    atomic.Int64
				workers sync.WaitGroup
			)
			b.ResetTimer()
			for range writers {
				workers.Go(func() {
					for id := next.Add(1); id <= int64(b.N); id = next.Add(1) {
						assert.NoError(b, s.Append(b.Context(), storetest.Penalty(fmt.Sprint(id), conversation)))
					}
				})
			}
			workers.Wait()
		})
	}
}

// BenchmarkList reads the same page from a small store and a large one.
func BenchmarkList(b *testing.B) {
	for _, size := range []int{1000, 50_000} {
		b.Run(fmt.Sprint(size, " records"), func(b *testing.B) {
			s := storetest.Open(b, store.Options{Dir: b.TempDir()})
			batch := make([]feedback.Penalty, 1000)
			for first := 0; first < size; first += len(batch) {
				for i := range batch {
					batch[i] = storetest.Penalty(fmt.Sprint(first+i), storetest.By(fmt.Sprint("agent", (first+i)%(size/200))))
				}
				require.NoError(b, s.Append(b.Context(), batch...))
			}
			for b.Loop() {
				page, err := s.List(b.Context(), feedback.Query{Filter: feedback.Filter{Agent: "agent1"}})
				require.NoError(b, err)
				require.Len(b, page.Data, feedback.DefaultLimit)
			}
		})
	}
}
