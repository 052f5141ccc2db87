package store

import (
	"cmp"
	"context"
)

// Jot keeps a value without waiting for a disk, so a crash may lose it. Every gateway's Fetch finds it
// at once, unless Redis is down. join must give the same result if it is applied a second time.
func (s *Store) Jot(ctx context.Context, value Value, join Join) (err error) {
	// The embedded store has one gateway, whose Fetch reads its backlog.
	if s.redis != nil {
		if err = s.Update(ctx, value, (&postponed{Value: value, join: join}).after); err == nil {
			return nil
		}
	}
	return cmp.Or(s.backlog.add(value, join), err)
}
