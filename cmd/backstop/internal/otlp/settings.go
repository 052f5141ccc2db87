package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

const prefix = "OTEL_EXPORTER_OTLP_"

// setting prefers a variable for traces to the one for all signals.
func setting(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv(prefix+"TRACES_"+name), os.Getenv(prefix+name)))
}

// HasEndpoint reports whether the environment names a receiver.
func HasEndpoint() bool { return setting("ENDPOINT") != "" }

// FromEnv returns the client that the OTEL_EXPORTER_OTLP_* variables describe. Its errors quote no value, since some hold keys.
func FromEnv() (*Client, error) {
	c := &Client{gzip: strings.EqualFold(setting("COMPRESSION"), "gzip"), header: http.Header{}}
	switch strings.ToLower(setting("PROTOCOL")) {
	case "grpc":
		c.grpc = true
	case "", "http/protobuf":
	default:
		return nil, errors.New(prefix + "PROTOCOL must be http/protobuf or grpc")
	}
	milliseconds, err := strconv.ParseUint(cmp.Or(setting("TIMEOUT"), "10000"), 10, 32)
	if err != nil {
		return nil, errors.New(prefix + "TIMEOUT must be a number of milliseconds")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if c.grpc {
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP2(true)
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	c.http = &http.Client{Transport: transport, Timeout: time.Duration(milliseconds) * time.Millisecond}
	return c, errors.Join(c.readEndpoint(), c.readHeaders(), readTLS(transport))
}

func (c *Client) readEndpoint() error {
	written := cmp.Or(setting("ENDPOINT"), "http://localhost:4318")
	if c.grpc {
		written = cmp.Or(setting("ENDPOINT"), "http://localhost:4317")
		if bare := !strings.Contains(written, "://"); bare && strings.EqualFold(setting("INSECURE"), "true") {
			written = "http://" + written
		} else if bare {
			written = "https://" + written
		}
	}
	target, err := url.Parse(written)
	switch {
	case err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https":
		return errors.New(prefix + "ENDPOINT must be an http or https URL")
	case c.grpc:
		target.Path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	case os.Getenv(prefix+"TRACES_ENDPOINT") == "":
		target = target.JoinPath("v1/traces")
	}
	c.url = target.String()
	return nil
}

func (c *Client) readHeaders() error {
	for pair := range strings.FieldsFuncSeq(setting("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, paired := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if !paired || err != nil {
			return errors.New(prefix + "HEADERS must be NAME=VALUE,NAME=VALUE, with each value percent-encoded")
		}
		c.header.Add(strings.TrimSpace(name), value)
	}
	return nil
}

func readTLS(transport *http.Transport) error {
	transport.TLSClientConfig = new(tls.Config)
	if path := setting("CERTIFICATE"); path != "" {
		roots := x509.NewCertPool()
		if content, err := os.ReadFile(path); err != nil || !roots.AppendCertsFromPEM(content) {
			return fmt.Errorf("%sCERTIFICATE: %w", prefix, cmp.Or(err, errors.New("the file holds no PEM certificate")))
		}
		transport.TLSClientConfig.RootCAs = roots
	}
	if path := setting("CLIENT_CERTIFICATE"); path != "" {
		own, err := tls.LoadX509KeyPair(path, setting("CLIENT_KEY"))
		if err != nil {
			return fmt.Errorf("%sCLIENT_CERTIFICATE: %w", prefix, err)
		}
		transport.TLSClientConfig.Certificates = []tls.Certificate{own}
	}
	return nil
}
