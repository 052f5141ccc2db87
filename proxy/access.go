package proxy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/backstop-gateway/backstop/internal/turn"
)

// keyring swaps an agent's key for the provider's. Agents then never have
// the provider's key, and can't go round the gateway.
type keyring struct {
	upstreamKey string
	// agents is keyed by a hash, so that the time of a lookup says nothing about a key.
	agents map[[sha256.Size]byte]string
}

// newKeyring returns nil when each caller's own key is to pass through.
func newKeyring(config Config) *keyring {
	if config.UpstreamKey == "" {
		return nil
	}
	ring := &keyring{upstreamKey: config.UpstreamKey, agents: map[[sha256.Size]byte]string{}}
	for key, agent := range config.AgentKeys {
		ring.agents[sha256.Sum256([]byte(key))] = agent
	}
	return ring
}

// keyHeaders are where OpenAI's, Anthropic's and Azure's clients put a key.
var keyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key"}

var errUnknownKey = failure(http.StatusUnauthorized, "invalid_api_key", "this gateway holds the provider's key, and takes only its own agents' keys")

// admit returns the agent whose key a request carries, and puts the provider's key in its place.
func (a *keyring) admit(header http.Header) (string, error) {
	var agent string
	for _, name := range keyHeaders {
		key, scheme := header.Get(name), ""
		delete(header, name)
		if name == "Authorization" {
			_, key, _ = strings.Cut(key, " ")
			scheme = "Bearer "
		}
		owner, known := a.agents[sha256.Sum256([]byte(strings.TrimSpace(key)))]
		if known && (agent == "" || agent == owner) {
			agent, header[name] = owner, []string{scheme + a.upstreamKey}
		}
	}
	if agent == "" {
		return "", errUnknownKey
	}
	return agent, nil
}

// validateKeys quotes no key in its errors.
func (c Config) validateKeys() error {
	if err := checkOwnKey(c.AdminToken); c.AdminToken != "" && err != nil {
		return fmt.Errorf("BACKSTOP_ADMIN_TOKEN %w", err)
	}
	for key, agent := range c.AgentKeys {
		if !turn.ValidAgent(agent) {
			return errors.New("BACKSTOP_AGENT_KEYS: an agent's name is up to 64 letters, digits, dots, dashes and underscores")
		} else if err := checkOwnKey(key); err != nil {
			return fmt.Errorf("BACKSTOP_AGENT_KEYS: %s: a key %w", agent, err)
		}
	}
	switch {
	case c.UpstreamKey == "" && c.AgentKeys == nil:
	case len(c.AgentKeys) == 0:
		return errors.New("BACKSTOP_AGENT_KEYS names no agent, and BACKSTOP_UPSTREAM_KEY alone would let anyone spend that key: give each agent its own, as NAME=KEY")
	case c.UpstreamKey == "":
		return errors.New("BACKSTOP_AGENT_KEYS needs BACKSTOP_UPSTREAM_KEY, the provider's key that takes their place")
	case !fitsHeader(c.UpstreamKey):
		return fmt.Errorf("BACKSTOP_UPSTREAM_KEY %w", errUnfitKey)
	case c.AgentKeys[c.UpstreamKey] != "":
		return fmt.Errorf("BACKSTOP_AGENT_KEYS: %s has the provider's own key, with which it could go round the gateway", c.AgentKeys[c.UpstreamKey])
	case c.AgentKeys[c.AdminToken] != "":
		return fmt.Errorf("BACKSTOP_AGENT_KEYS: %s has the admin token as its key", c.AgentKeys[c.AdminToken])
	}
	return nil
}

// shortestKey applies to the keys and the token that an operator makes up.
// They must be long, because guesses are not rate-limited.
const shortestKey = 16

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
