package proxy

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// budget bounds the bytes that all exchanges buffer together.
type budget struct {
	limit int64
	used  atomic.Int64
}

// lease is one exchange's share of the budget.
type lease struct {
	budget *budget
	bytes  int64
}

func (l *lease) take(n int) error {
	l.bytes += int64(n)
	if l.budget.used.Add(int64(n)) > l.budget.limit {
		return errOverloaded
	}
	return nil
}

func (l *lease) free() {
	l.budget.used.Add(-l.bytes)
	l.bytes = 0
}

// Close lets fasthttp free a lease, as it does with a request's user values once the response has gone.
func (l *lease) Close() error {
	l.free()
	return nil
}

// handOver moves the lease to work that outlives its request.
func (l *lease) handOver() *lease {
	moved := *l
	l.bytes = 0
	return &moved
}

// meteredReader charges a lease for what it reads, and fails with tooLarge past maxBody.
type meteredReader struct {
	source   io.Reader
	lease    *lease
	tooLarge error
	read     int
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	if m.read += n; m.read > maxBody {
		return 0, m.tooLarge
	}
	if overloaded := m.lease.take(n); overloaded != nil {
		return 0, overloaded
	}
	return n, err
}

func (l *lease) meter(source io.Reader, tooLarge error) io.Reader {
	return &meteredReader{source: source, lease: l, tooLarge: tooLarge}
}

// readAll allocates once for a body of a modest stated length. For a large one the buffer grows only as bytes
// arrive, so a false Content-Length can't claim much RAM, and it ends no larger than it needs to be.
func readAll(source io.Reader, statedLength int64) ([]byte, error) {
	const mostUpFront = 256 << 10
	body := make([]byte, 0, min(max(statedLength, 0), mostUpFront)+bytes.MinRead)
	for {
		n, err := source.Read(body[len(body):cap(body)])
		if body = body[:len(body)+n]; errors.Is(err, io.EOF) {
			return body, nil
		} else if err != nil {
			return body, err
		}
		if size := int64(len(body)); len(body) == cap(body) {
			room := 2 * size
			if size <= statedLength {
				room = min(4*size, statedLength+bytes.MinRead)
			}
			body = append(make([]byte, 0, min(room, maxBody+bytes.MinRead)), body...)
		}
	}
}

// chargeForObjects charges extra for a body of many tiny JSON objects, since a
// parsed message or call takes about as much RAM however short it is.
func (l *lease) chargeForObjects(body []byte) error {
	const usualObject = 64
	// Counting braces is quick, and is enough to pass any usual body.
	if bytes.Count(body, []byte("{"))*usualObject <= 2*len(body) {
		return nil
	}
	return l.take(max(0, jsondoc.CountObjects(body)*usualObject-len(body)))
}

// decoded undoes a Content-Encoding.
func decoded(body io.Reader, header http.Header) (io.Reader, error) {
	switch encoding := strings.ToLower(strings.Join(header["Content-Encoding"], ",")); encoding {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	default:
		return nil, fmt.Errorf("its Content-Encoding is %.40q, and only gzip is supported", encoding)
	}
}

// readHead copies all of the request but its body out of fasthttp's buffers, in the form that goes upstream.
func (x *exchange) readHead() outwardRequest {
	request := &x.client.request.Request
	outward := outwardRequest{
		method: string(request.Header.Method()),
		url:    x.upstream.url(x.route, request.URI().QueryString()),
		header: make(http.Header, request.Header.Len()),
	}
	for name, value := range request.Header.All() {
		outward.header[string(name)] = append(outward.header[string(name)], string(value))
	}
	keepEndToEnd(outward.header)
	return outward
}

func (x *exchange) readBody() (body []byte, err error) {
	request := &x.client.request.Request
	length := request.Header.ContentLength()
	if length > maxBody {
		return nil, errRequestTooLarge
	}
	if stream := request.BodyStream(); stream != nil {
		if body, err = readAll(x.lease.meter(stream, errRequestTooLarge), int64(length)); err != nil {
			return nil, invalidRequest(err)
		}
	}
	if len(body) < length {
		return nil, invalidRequest(io.ErrUnexpectedEOF)
	}
	x.client.bodyRead = true
	return body, nil
}

// inflated returns a request's body as the upstream will read it.
func (r outwardRequest) inflated(lease *lease) ([]byte, error) {
	if r.header["Content-Encoding"] == nil {
		return r.body, lease.chargeForObjects(r.body)
	}
	plain, err := decoded(bytes.NewReader(r.body), r.header)
	if err != nil {
		return nil, err
	}
	body, err := readAll(lease.meter(plain, errRequestTooLarge), int64(len(r.body)))
	if err != nil {
		return nil, err
	}
	return body, lease.chargeForObjects(body)
}
