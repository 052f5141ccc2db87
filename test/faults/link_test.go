//go:build integration && linux

package faults_test

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// link is a TCP relay that stands in for a bad network.
type link struct {
	net.Listener
	// delay is added to everything that passes, in nanoseconds.
	delay atomic.Int64
	// What is sent in a direction that is cut arrives when it is mended, as after TCP's retransmissions.
	requestsCut, answersCut atomic.Bool
	// loseNextHold lets one hold of a conversation's reach Redis, and then silences the connection that carried it.
	loseNextHold atomic.Bool
}

func startLink(t *testing.T, target string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &link{Listener: listener}
	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			var silent atomic.Bool
			relays.Go(func() { l.relay(near, far, &l.requestsCut, &silent) })
			relays.Go(func() { l.relay(far, near, &l.answersCut, &silent) })
		}
	})
	t.Cleanup(func() {
		l.mend()
		_ = listener.Close()
		relays.Wait()
	})
	return l
}

func (l *link) relay(from, to net.Conn, cut, silent *atomic.Bool) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		time.Sleep(time.Duration(l.delay.Load()))
		for cut.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		if bytes.Contains(buffer[:n], []byte(`"exclusive":true`)) && l.loseNextHold.CompareAndSwap(true, false) {
			silent.Store(true)
		} else if silent.Load() {
			continue
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (l *link) mend() {
	l.delay.Store(0)
	l.requestsCut.Store(false)
	l.answersCut.Store(false)
}

func (l *link) redisURL() string { return "redis://" + l.Addr().String() }
