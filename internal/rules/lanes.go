package rules

import (
	"context"
	"runtime"

	"github.com/backstop-gateway/backstop/internal/turn"
)

// A check may need many times a turn's size while it runs, and it waits on nothing, so running more of them at
// once only takes more memory. Long turns take turns; the longest have a lane of their own, and so hold up no others.
var lanes = []struct {
	fromBytes int
	places    chan struct{}
}{
	{2 << 20, make(chan struct{}, 1)},
	{256 << 10, make(chan struct{}, runtime.GOMAXPROCS(0))},
}

func enterLane(ctx context.Context, t *turn.Turn) (leave func(), _ error) {
	size := sizeOf(t)
	for _, lane := range lanes {
		if size < lane.fromBytes {
			continue
		}
		select {
		case lane.places <- struct{}{}:
			return func() { <-lane.places }, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return func() {}, nil
}

func sizeOf(t *turn.Turn) (size int) {
	const envelope = 64
	add := func(text string, calls []turn.Call) {
		size += envelope + len(text)
		for _, call := range calls {
			size += envelope + len(call.Name) + len(call.Arguments)
		}
	}
	for i := 0; i < len(t.Messages) && size < lanes[0].fromBytes; i++ {
		add(t.Messages[i].Text, t.Messages[i].Calls)
	}
	for _, output := range t.Outputs {
		add(output.Text, output.Calls)
		size += len(output.Reasoning)
	}
	return size
}
