package proxy

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// watchDelay spares quick requests the cost of being watched.
const watchDelay = 50 * time.Millisecond

// watchingListener makes connections that can tell when their client leaves. fasthttp learns that
// only from a failed write, and nothing is written while a completion is buffered.
type watchingListener struct {
	net.Listener
	lifetime context.Context
}

func (l watchingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn, lifetime: l.lifetime}, nil
}

type watchedConn struct {
	net.Conn
	// lifetime is cancelled when a shutdown runs out of time.
	lifetime context.Context
	used     bool
	// peeked is a byte of the next request, which watch happened to read.
	peeked []byte
}

func (c *watchedConn) Read(p []byte) (int, error) {
	if !c.used {
		c.used = true
		// Clients' pools open spare connections, and at shutdown fasthttp would wait five seconds for each to send a request.
		defer context.AfterFunc(c.lifetime, func() { _ = c.Close() })()
	}
	if len(c.peeked) > 0 {
		n := copy(p, c.peeked)
		c.peeked = c.peeked[n:]
		return n, nil
	}
	return c.Conn.Read(p)
}

// watch calls gone if the connection closes before stop is called. Nothing else may read in between.
func (c *watchedConn) watch(gone func()) (stop func()) {
	var mu sync.Mutex
	stopped, done := false, make(chan struct{})

	timer := time.AfterFunc(watchDelay, func() {
		defer close(done)
		mu.Lock()
		reading := !stopped && c.SetReadDeadline(time.Time{}) == nil
		mu.Unlock()
		if !reading {
			return
		}
		var next [1]byte
		n, err := c.Conn.Read(next[:])
		c.peeked = append(c.peeked, next[:n]...)
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			gone()
		}
	})
	return func() {
		if timer.Stop() {
			return
		}
		// A deadline in the past interrupts the read. Setting one fails only on a closed connection, which does too.
		mu.Lock()
		stopped = true
		_ = c.SetReadDeadline(time.Unix(1, 0))
		mu.Unlock()
		<-done
		_ = c.SetReadDeadline(time.Time{})
	}
}
