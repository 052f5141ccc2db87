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

// watchingListener makes connections that can tell when their client leaves.
// fasthttp only learns that from a failed write, and a held completion writes nothing.
type watchingListener struct {
	net.Listener
	life context.Context
}

func (l watchingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn, life: l.life}, nil
}

type watchedConn struct {
	net.Conn
	// life ends when a drain runs out of time.
	life context.Context
	used bool
	// early is a byte of the next request, which the watch happened to read.
	early []byte
}

func (c *watchedConn) Read(p []byte) (int, error) {
	if !c.used {
		c.used = true
		// Pools dial spare connections, and fasthttp waits five seconds for each as if it held a request.
		defer context.AfterFunc(c.life, func() { _ = c.Close() })()
	}
	if len(c.early) > 0 {
		n := copy(p, c.early)
		c.early = c.early[n:]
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
		c.early = append(c.early, next[:n]...)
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
