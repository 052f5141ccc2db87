package main

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

// adminAddressFile lies in the data directory while a gateway holds it. It has the
// admin port's address and, on a second line, the path of its certificate if it has one.
const adminAddressFile = "admin-address"

var errNotAnnounced = errors.New("no gateway has left its address there")

// announce tells `backstop penalties` and `backstop health` where the admin port is.
func (f *storeFlags) announce(address, certFile string) (withdraw func(), err error) {
	dir, err := f.dataDir()
	if err == nil && certFile != "" {
		certFile, err = filepath.Abs(certFile)
	}
	if err != nil {
		return func() {}, err
	}
	path := filepath.Join(dir, adminAddressFile)
	return func() { _ = os.Remove(path) }, os.WriteFile(path, []byte(address+"\n"+certFile), 0o600)
}

// announcedClient returns a client, with no token yet, of the gateway that holds dir.
func announcedClient(dir string) (*feedback.Client, error) {
	content, err := os.ReadFile(filepath.Join(dir, adminAddressFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil, errNotAnnounced
	} else if err != nil {
		return nil, err
	}
	address, certFile, _ := strings.Cut(string(content), "\n")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, errNotAnnounced
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}

	transport, scheme := &http.Transport{}, "http://"
	if certFile != "" {
		scheme = "https://"
		if transport.TLSClientConfig, err = trustOnly(certFile); err != nil {
			return nil, err
		}
	}
	return &feedback.Client{URL: scheme + net.JoinHostPort(host, port), HTTP: &http.Client{Transport: transport, Timeout: time.Minute}}, nil
}

// trustOnly pins the gateway's own certificate, which seldom names 127.0.0.1 and may come from a private authority.
func trustOnly(certFile string) (*tls.Config, error) {
	content, err := textfile.Read(certFile)
	if err != nil {
		return nil, fmt.Errorf("the gateway's certificate: %w", err)
	}
	leaf, rest := pem.Decode(content)
	for leaf != nil && leaf.Type != "CERTIFICATE" {
		leaf, rest = pem.Decode(rest)
	}
	return &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection takes the place of the check by name
		VerifyConnection: func(state tls.ConnectionState) error {
			if leaf == nil || !bytes.Equal(state.PeerCertificates[0].Raw, leaf.Bytes) {
				return fmt.Errorf("the server's certificate is not the one in %s", certFile)
			}
			return nil
		},
	}, nil
}
