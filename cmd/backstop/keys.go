package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/backstop-gateway/backstop/internal/text/textfile"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/proxy"
)

// shortestKey applies to the keys and the token that an operator makes up. Nothing limits guesses.
const shortestKey = 16

// adminToken returns BACKSTOP_ADMIN_TOKEN, which may be unset.
func adminToken() (string, error) {
	token, err := secret("BACKSTOP_ADMIN_TOKEN")
	if err != nil || token == "" {
		return "", err
	}
	if err := checkOwnKey(token); err != nil {
		return "", fmt.Errorf("BACKSTOP_ADMIN_TOKEN %w", err)
	}
	return token, nil
}

// heldKey returns nil when each caller's own key is to pass through. No error quotes a key.
func heldKey(adminToken string) (*proxy.Access, error) {
	upstreamKey, err := secret("BACKSTOP_UPSTREAM_KEY")
	if err != nil {
		return nil, err
	}
	list, err := secret("BACKSTOP_AGENT_KEYS")
	if err != nil {
		return nil, err
	}
	agentByKey, err := parseAgentKeys(list)
	switch {
	case err != nil:
		return nil, fmt.Errorf("BACKSTOP_AGENT_KEYS: %w", err)
	case upstreamKey == "" && list == "":
		return nil, nil
	case len(agentByKey) == 0:
		return nil, errors.New("BACKSTOP_AGENT_KEYS names no agent, and BACKSTOP_UPSTREAM_KEY alone would let anyone spend that key: give each agent its own, as NAME=KEY")
	case upstreamKey == "":
		return nil, errors.New("BACKSTOP_AGENT_KEYS needs BACKSTOP_UPSTREAM_KEY, the provider's key that takes their place")
	case !fitsHeader(upstreamKey):
		return nil, fmt.Errorf("BACKSTOP_UPSTREAM_KEY %w", errUnfitKey)
	case agentByKey[upstreamKey] != "":
		return nil, fmt.Errorf("BACKSTOP_AGENT_KEYS: %s has the provider's own key, with which it could go round the gateway", agentByKey[upstreamKey])
	case agentByKey[adminToken] != "":
		return nil, fmt.Errorf("BACKSTOP_AGENT_KEYS: %s has the admin token as its key", agentByKey[adminToken])
	}
	return proxy.NewAccess(upstreamKey, agentByKey), nil
}

// parseAgentKeys reads NAME=KEY pairs, parted by commas or lines. An agent may have several keys, for rotation.
func parseAgentKeys(list string) (map[string]string, error) {
	clean, err := textfile.Clean([]byte(list))
	if err != nil {
		return nil, err
	}
	agentByKey := map[string]string{}
	for i, line := range strings.Split(string(clean), "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for pair := range strings.SplitSeq(line, ",") {
			if strings.TrimSpace(pair) == "" {
				continue
			}
			if err := addAgentKey(agentByKey, pair); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
		}
	}
	return agentByKey, nil
}

func addAgentKey(agentByKey map[string]string, pair string) error {
	agent, key, _ := strings.Cut(pair, "=")
	agent, key = strings.TrimSpace(agent), strings.TrimSpace(key)
	if key == "" || !turn.ValidAgent(agent) {
		return errors.New("want NAME=KEY, where a name is up to 64 letters, digits, dots, dashes and underscores")
	}
	if err := checkOwnKey(key); err != nil {
		return fmt.Errorf("a key %w", err)
	}
	if owner, taken := agentByKey[key]; taken && owner != agent {
		return fmt.Errorf("%s and %s have the same key", owner, agent)
	}
	agentByKey[key] = agent
	return nil
}

var errUnfitKey = errors.New("must be printable ASCII, with no spaces or quotes")

func checkOwnKey(key string) error {
	if !fitsHeader(key) {
		return errUnfitKey
	}
	if len(key) < shortestKey {
		return fmt.Errorf("must have at least %d characters; `openssl rand -hex 24` makes one", shortestKey)
	}
	return nil
}

func fitsHeader(key string) bool {
	return !strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' })
}
