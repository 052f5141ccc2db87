package storetest

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
)

var valueTests = map[string]func(*testing.T, store.Options){
	"a list grows, lasts and is erased as one": keepsLists,
	"postponed values arrive":                  deliversPostponed,
}

func keepsLists(t *testing.T, options store.Options) {
	s := Open(t, options)
	extend := func(value store.Value, words string, least, most int) int {
		value.Key = "list"
		at, extended, err := s.Extend(t.Context(), value, bytes.Fields([]byte(words)), least, most)
		require.NoError(t, err)
		if !extended {
			return -1
		}
		return at
	}
	first := func(n int) string {
		items, err := s.Items(t.Context(), "list", n)
		require.NoError(t, err)
		return string(bytes.Join(items, []byte(" ")))
	}
	const brief = 2 * time.Second
	lasting := store.Value{TTL: time.Hour}
	assert.Equal(t, -1, extend(lasting, "x", 1, 1))
	assert.Equal(t, 0, extend(store.Value{TTL: brief}, "a b", 0, 0))
	assert.Equal(t, 2, extend(store.Value{TTL: time.Hour, Customer: "C1"}, "c", 2, 2))
	assert.Equal(t, -1, extend(lasting, "x", 2, 2))
	assert.Equal(t, 3, extend(store.Value{TTL: time.Millisecond}, "d", 2, 3))
	time.Sleep(brief)
	require.NoError(t, s.Trim(t.Context()))
	assert.Equal(t, []string{"", "a b", "a b c d"}, []string{first(0), first(2), first(9)})

	_, err := s.Erase(t.Context(), feedback.Erasure{Customer: "C1"})
	require.NoError(t, err)
	assert.Empty(t, first(9))
}

func deliversPostponed(t *testing.T, options store.Options) {
	s, full := Open(t, options), errors.New("full")
	value := func(key, customer, data string) store.Value {
		return store.Value{Key: key, Customer: customer, Data: []byte(data), TTL: time.Hour}
	}
	join := func(earlier, later []byte) ([]byte, error) {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(earlier, later)))), nil
	}
	require.NoError(t, s.CheckWrites(t.Context()))
	require.NoError(t, errors.Join(
		s.Put(t.Context(), value("joined", "", "a")),
		s.Postpone(value("joined", "", "b"), join, full), s.Postpone(value("joined", "", "c"), join, full),
		s.Postpone(value("replaced", "", "old"), nil, full), s.Postpone(value("replaced", "", "new"), nil, full),
		s.Postpone(value("erased", "C1", "words"), nil, full),
	))
	require.ErrorIs(t, s.CheckWrites(t.Context()), full)
	_, err := s.Erase(t.Context(), feedback.Erasure{Customer: "C1"})
	require.NoError(t, err)
	for range 2 {
		assert.Equal(t, []string{"abc", "new", "not found"}, []string{fetch(t, s, "joined"), fetch(t, s, "replaced"), fetch(t, s, "erased")})
		require.NoError(t, s.Close(t.Context()))
		s = Open(t, options)
	}
}
