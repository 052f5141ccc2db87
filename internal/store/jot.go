package store

import (
	"cmp"
	"context"
)

// Jot keeps a value without waiting for a disk, so a crash may lose it, and returns it as joined to what its key had.
// Every gateway's Fetch finds it at once, unless Redis is down. join must give the same result if it is applied a second time.
func (s *Store) Jot(ctx context.Context, value Value, join Join) (joined []byte, err error) {
	if s.redis != nil {
		err = s.Update(ctx, value, func(current []byte) (_ []byte, err error) {
			joined, err = (&postponed{Value: value, join: join}).after(current)
			return joined, err
		})
		if err == nil {
			return joined, nil
		}
	}
	// The embedded store has one gateway, whose Fetch reads its backlog.
	if err = cmp.Or(s.backlog.add(value, join), err); err != nil {
		return nil, err
	}
	joined, _, err = s.Fetch(ctx, value.Key)
	return joined, err
}
