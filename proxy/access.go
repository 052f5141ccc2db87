package proxy

import (
	"crypto/sha256"
	"net/http"
	"strings"
)

// Access makes the gateway hold the provider's key, so that no agent can go round it.
type Access struct {
	upstreamKey string
	// agents is keyed by a hash, so that the time of a lookup says nothing about a key.
	agents map[[sha256.Size]byte]string
}

// NewAccess takes the provider's key, and the name of the agent that each of the gateway's own keys belongs to.
func NewAccess(upstreamKey string, agentByKey map[string]string) *Access {
	access := &Access{upstreamKey: upstreamKey, agents: map[[sha256.Size]byte]string{}}
	for key, agent := range agentByKey {
		access.agents[sha256.Sum256([]byte(key))] = agent
	}
	return access
}

// keyHeaders are where OpenAI's, Anthropic's and Azure's clients put a key.
var keyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key"}

var errUnknownKey = failure(http.StatusUnauthorized, "invalid_api_key", "this gateway holds the provider's key, and takes only its own agents' keys")

// admit returns the agent whose key a request carries, and puts the provider's key in its place.
func (a *Access) admit(header http.Header) (string, error) {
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
