package proxy

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// allowGaps returns an error for the first feature that can't be checked and isn't
// in --allow-unchecked. It notes the allowed ones as unchecked.
func (in *inbound) allowGaps(status int, what string, gaps ...wire.Gap) error {
	for _, gap := range gaps {
		if !gap.OpenAt(in.upstream.base.Hostname()) {
			continue
		}
		if !slices.Contains(in.config.AllowUnchecked, string(gap.Feature)) {
			return failure(status, "cannot_be_checked", "%s is refused: %s. To let it through unchecked, set --allow-unchecked %s", what, gap.Why, gap.Feature)
		}
		if !slices.Contains(in.unchecked, string(gap.Feature)) {
			in.unchecked = append(in.unchecked, string(gap.Feature))
		}
	}
	return nil
}

// passUnchecked forwards a request that may return output, if the operator allows its feature.
func (x *exchange) passUnchecked() error {
	if err := x.allowGaps(http.StatusNotFound, "this route", x.route.gap); err != nil {
		return err
	}
	// Allowing background responses to be fetched must not give out a blocked one.
	if rest, ok := strings.CutPrefix(x.route.path, "/responses/"); ok {
		id, _, _ := strings.Cut(rest, "/")
		if err := x.history.CheckNotWithheld(x.ctx, id); err != nil {
			return err
		}
	}
	return x.forwardUnchecked()
}

func (x *exchange) forwardUnchecked() error {
	x.markUnchecked()
	response, whole, err := x.forward(io.Discard)
	if whole && response.succeeded() {
		x.metrics.Endings.Add(x.id, metrics.Ending{Unchecked: strings.Join(x.unchecked, ",")})
	} else if whole {
		x.reportUpstreamError(response.status)
	}
	return err
}

func (x *exchange) markUnchecked() {
	x.client.request.Response.Header.Set(headerUnchecked, strings.Join(x.unchecked, ","))
	x.metrics.Unchecked(x.caller.Agent, x.unchecked...)
}

// tunnel joins a WebSocket client to the upstream, if the operator allows that.
func (x *exchange) tunnel() error {
	if err := x.allowGaps(http.StatusBadRequest, "a WebSocket", wire.Gap{Feature: wire.WebSocket, Why: "the gateway can't check its frames; use HTTP"}); err != nil {
		return err
	}
	x.outward.header["Connection"], x.outward.header["Upgrade"] = []string{"Upgrade"}, []string{"websocket"}
	request := (&http.Request{Method: http.MethodGet, URL: x.outward.url, Header: x.outward.header}).WithContext(x.ctx)
	response, err := x.upstream.client.Transport.RoundTrip(request)
	if err != nil {
		return upstreamFailure(x.ctx, err, unreachable)
	}
	socket, switched := response.Body.(io.ReadWriteCloser)
	if !switched {
		_ = response.Body.Close() // nothing was written
		return failure(http.StatusBadGateway, "upstream_error", "the upstream turned the WebSocket down (%d)", response.StatusCode)
	}
	x.markUnchecked()
	x.client.send(response.StatusCode, response.Header, nil, false)
	x.client.request.Hijack(func(client net.Conn) {
		// Either side's end, however it comes, ends the other.
		defer socket.Close()
		go func() {
			_, _ = io.Copy(socket, client)
			_ = socket.Close()
		}()
		_, _ = io.Copy(client, socket)
		_ = client.SetDeadline(time.Now())
	})
	return nil
}
