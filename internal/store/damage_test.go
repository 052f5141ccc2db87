package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/store/boltstore"
	"github.com/backstop-gateway/backstop/internal/store/storetest"
)

const recordsInFile = 40

// soundFile returns a store's file, without the spare room at its end.
func soundFile(t *testing.T) []byte {
	dir := t.TempDir()
	s := storetest.Open(t, store.Options{Dir: dir})
	var records []feedback.Penalty
	for i := range recordsInFile {
		records = append(records, storetest.Penalty(fmt.Sprint(i), func(p *feedback.Penalty) { p.Reason = strings.Repeat("why ", 20*i) }))
	}
	require.NoError(t, errors.Join(s.Append(t.Context(), records...), s.Close(t.Context())))
	content, err := os.ReadFile(filepath.Join(dir, boltstore.FileName))
	require.NoError(t, err)
	page := os.Getpagesize()
	return content[:(len(bytes.TrimRight(content, "\x00"))+page-1)/page*page]
}

// openFile opens a store from content, and checks that a refusal is clear and changes nothing.
func openFile(t *testing.T, content []byte) (*store.Store, error) {
	path := filepath.Join(t.TempDir(), boltstore.FileName)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	s, err := store.Open(t.Context(), store.Options{Dir: filepath.Dir(path)})
	if err != nil {
		require.ErrorIs(t, err, boltstore.ErrDamaged)
		require.ErrorContains(t, err, path)
		require.ErrorContains(t, err, "Restore it from a backup")
		after, readErr := os.ReadFile(path)
		require.NoError(t, readErr)
		require.True(t, bytes.Equal(content, after), "the file was changed")
	}
	return s, err
}

func TestATruncatedFileIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	sound, page := soundFile(t), os.Getpagesize()
	for _, size := range []int{0, 1, 100, page, page + 1, 2 * page, 3 * page, len(sound) / 2, len(sound) - page, len(sound) - 1} {
		_, err := openFile(t, sound[:size])
		require.Error(t, err, "at %d bytes", size)
	}
	s, err := openFile(t, sound)
	require.NoError(t, err, "only spare room is gone")
	assert.Len(t, storetest.IDs(t, s, feedback.Query{}), recordsInFile)
	require.NoError(t, s.Close(t.Context()))
}

func TestACorruptPageIsRefusedOrDoesNoHarm(t *testing.T) {
	t.Parallel()
	const header = 16
	sound, page, noise, refused := soundFile(t), os.Getpagesize(), rand.NewChaCha8([32]byte{}), 0
	damages := []func([]byte){
		func(b []byte) { clear(b) },
		func(b []byte) { _, _ = noise.Read(b) },
		func(b []byte) { _, _ = noise.Read(b[header:]) },
	}
	for at := 0; at < len(sound); at += page {
		for _, damage := range damages {
			content := bytes.Clone(sound)
			damage(content[at : at+page])
			s, err := openFile(t, content)
			if err != nil {
				refused++
				continue
			}
			require.NoError(t, errors.Join(s.Append(t.Context(), storetest.Penalty("new")), s.Close(t.Context())), "page %d", at/page)
		}
	}
	assert.Greater(t, refused, len(sound)/page)
}
