package proxy

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
)

// port is a listener, and the URL that reaches it.
type port struct {
	net.Listener
	url string
}

// openPorts binds both ports, unless either would be open to more than it should.
func openPorts(config Config, upstream *url.URL) (agents, operators port, err error) {
	agentAddress, err := net.ResolveTCPAddr("tcp", config.Listen)
	if err != nil {
		return port{}, port{}, fmt.Errorf("--listen: %w", err)
	}
	adminAddress, err := net.ResolveTCPAddr("tcp", config.AdminListen)
	if err != nil {
		return port{}, port{}, fmt.Errorf("--admin-listen: %w", err)
	}
	if !adminAddress.IP.IsLoopback() && config.AdminToken == "" {
		return port{}, port{}, fmt.Errorf("--admin-listen %s would show customers' conversations to the network: "+
			"set BACKSTOP_ADMIN_TOKEN, or listen on 127.0.0.1", config.AdminListen)
	}
	if !agentAddress.IP.IsLoopback() && config.UpstreamKey == "" && hasKeyInQuery(upstream) {
		return port{}, port{}, fmt.Errorf("--listen %s would let anyone spend the key in --upstream's query: "+
			"use BACKSTOP_UPSTREAM_KEY with BACKSTOP_AGENT_KEYS, or listen on 127.0.0.1", config.Listen)
	}

	var secure *tls.Config
	if config.TLSCert != "" || config.TLSKey != "" {
		if secure, err = newTLSConfig(config.TLSCert, config.TLSKey, config.Logger); err != nil {
			return port{}, port{}, err
		}
	}
	if agents, err = openPort(agentAddress, secure); err != nil {
		return port{}, port{}, fmt.Errorf("--listen: %w", err)
	}
	if operators, err = openPort(adminAddress, secure); err != nil {
		return port{}, port{}, errors.Join(fmt.Errorf("--admin-listen: %w", err), agents.Close())
	}
	return agents, operators, nil
}

func openPort(address *net.TCPAddr, secure *tls.Config) (port, error) {
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return port{}, err
	}
	if secure == nil {
		return port{listener, "http://" + listener.Addr().String()}, nil
	}
	return port{tls.NewListener(listener, secure), "https://" + listener.Addr().String()}, nil
}

var keyParameter = regexp.MustCompile(`(?i)(key|token|secret)$`)

func hasKeyInQuery(upstream *url.URL) bool {
	for name := range upstream.Query() {
		if keyParameter.MatchString(name) {
			return true
		}
	}
	return false
}
