// Package otlp posts spans to an OTLP receiver, by HTTP or gRPC.
//
// It stands in for OpenTelemetry's own two clients, which both link grpc-go. That links
// html/template, so the linker can prune no method, and the binary grows by 15 MB.
package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"

	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Client implements otlptrace.Client. It sends each batch once.
type Client struct {
	http       *http.Client
	url        string
	header     http.Header
	grpc, gzip bool
}

// Start has nothing to do.
func (*Client) Start(context.Context) error { return nil }

// Stop closes the connections.
func (c *Client) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces sends one batch.
func (c *Client) UploadTraces(ctx context.Context, batch []*traces.ResourceSpans) error {
	// On the wire this is the same as the service's request, whose package imports grpc-go.
	message, err := proto.Marshal(&traces.TracesData{ResourceSpans: batch})
	if err != nil {
		return err
	}
	header, body := c.frame(message)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL, whose query may hold a key
	}
	defer response.Body.Close()
	// gRPC's status follows the body, unless there is none.
	_, err = io.Copy(io.Discard, response.Body)
	switch status := cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status")); {
	case response.StatusCode >= http.StatusMultipleChoices:
		return errors.New("the receiver answered " + response.Status)
	case c.grpc && status != "0":
		return fmt.Errorf("the receiver answered with gRPC status %q", status)
	}
	return err
}

func (c *Client) frame(message []byte) (http.Header, []byte) {
	header, encoding, compressed := c.header.Clone(), "Content-Encoding", byte(0)
	header.Set("Content-Type", "application/x-protobuf")
	if c.grpc {
		header["Content-Type"], header["Te"], encoding = []string{"application/grpc"}, []string{"trailers"}, "Grpc-Encoding"
	}
	if c.gzip {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, _ = writer.Write(message) // a buffer takes everything
		_ = writer.Close()
		header[encoding], message, compressed = []string{"gzip"}, packed.Bytes(), 1
	}
	if c.grpc {
		message = append(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(message))), message...)
	}
	return header, message
}
