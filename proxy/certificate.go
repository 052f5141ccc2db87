package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

// certificate follows a pair of files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string
	logger            *slog.Logger

	mu sync.Mutex
	// certPEM and keyPEM are the files as last read, whether or not they loaded.
	certPEM, keyPEM []byte
	current         *tls.Certificate
}

func newTLSConfig(certFile, keyFile string, logger *slog.Logger) (*tls.Config, error) {
	if certFile == "" || keyFile == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	c := &certificate{certFile: certFile, keyFile: keyFile, logger: logger}
	if err := c.refresh(); err != nil {
		return nil, err
	}
	// The agent port's server speaks no HTTP/2.
	return &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}, GetCertificate: c.get}, nil
}

// get reads both files at each handshake, which costs less than the handshake's own signature.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.refresh(); err != nil {
		c.logger.Warn("keeping the certificate that was loaded before", "error", err.Error())
	}
	return c.current, nil
}

// refresh reports each bad state of the files once.
func (c *certificate) refresh() error {
	certPEM, certErr := textfile.Read(c.certFile)
	keyPEM, keyErr := textfile.Read(c.keyFile)
	if c.current != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return nil
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	if certErr != nil {
		return fmt.Errorf("--tls-cert: %w", certErr)
	}
	if keyErr != nil {
		return fmt.Errorf("--tls-key: %w", keyErr)
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	c.current = &pair
	return nil
}
