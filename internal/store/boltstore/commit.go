package boltstore

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const maxGroup = 256

// committer puts the writes that arrive during one commit into the next, so
// that they share its fsync. bbolt's own Batch would make a lone write wait.
type committer struct {
	db     *bolt.DB
	writes chan write
	stop   func()
	done   chan struct{}
	// refused is set when the disk fails a commit.
	refused atomic.Bool
}

type write struct {
	apply  func(*bolt.Tx) error
	result chan error
}

func startCommitter(db *bolt.DB) *committer {
	c := &committer{db: db, writes: make(chan write), done: make(chan struct{})}
	quit := make(chan struct{})
	c.stop = sync.OnceFunc(func() {
		close(quit)
		<-c.done
	})
	go func() {
		defer close(c.done)
		for {
			select {
			case first := <-c.writes:
				c.commit(c.gather(first))
			case <-quit:
				return
			}
		}
	}()
	return c
}

// do returns once apply is on disk. It may run apply twice, with the first
// attempt rolled back.
func (c *committer) do(apply func(*bolt.Tx) error) error {
	w := write{apply: apply, result: make(chan error, 1)}
	select {
	case c.writes <- w:
		return <-w.result
	case <-c.done:
		return bolterrors.ErrDatabaseNotOpen
	}
}

func (c *committer) gather(first write) []write {
	// Requests that are ready to run may be about to write too. If there are none, this costs no wait.
	runtime.Gosched()
	group := []write{first}
	for len(group) < maxGroup {
		select {
		case next := <-c.writes:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

func (c *committer) commit(group []write) {
	applied := false
	err := c.db.Update(func(tx *bolt.Tx) error {
		for _, w := range group {
			if err := w.apply(tx); err != nil {
				return err
			}
		}
		applied = true
		return nil
	})
	if err != nil && len(group) > 1 {
		// One write's error must not fail the others in its group.
		for i := range group {
			c.commit(group[i : i+1])
		}
		return
	}
	if err != nil && applied {
		c.refused.Store(true)
		err = fmt.Errorf("write to %s: %w", c.db.Path(), err)
	}
	for _, w := range group {
		w.result <- err
	}
}
