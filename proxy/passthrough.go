package proxy

import (
	"io"
	"time"

	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// passThrough serves a route that generates nothing.
func (x *exchange) passThrough() error {
	_, _, err := x.forward(io.Discard)
	return err
}

// forward sends the request upstream, and its response to the client as it arrives. It also writes
// the response's body to copyTo. whole reports whether all of it reached the client.
func (x *exchange) forward(copyTo io.Writer) (_ *response, whole bool, _ error) {
	defer func(asked time.Time) { x.modelTime += time.Since(asked) }(time.Now())
	response, err := x.upstream.send(x.ctx, x.outward)
	if err != nil {
		return nil, false, err
	}
	defer response.Close()

	body := io.TeeReader(response, copyTo)
	// A modest body of known length is sent in one piece, which keeps the client's connection open.
	const modest = 1 << 20
	if response.length >= 0 && response.length <= modest {
		content, err := readAll(body, response.length)
		if err != nil {
			return nil, false, upstreamFailure(response.ctx, err, unreachable)
		}
		return response, x.client.send(response.status, response.header, content, false), nil
	}
	x.client.begin(response.status, response.header)
	if _, err := io.CopyBuffer(x.client, body, make([]byte, 4<<10)); err != nil {
		x.client.abort()
		x.metrics.Endings.Add(x.id, metrics.Ending{Error: "broken_off", Status: response.status})
		x.config.Logger.Warn("a forwarded reply broke off", "id", x.id, "error", upstreamFailure(response.ctx, err, unreachable).Error())
		return response, false, nil
	}
	return response, true, nil
}
