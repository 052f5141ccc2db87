package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/backstop-gateway/backstop/internal/text/textfile"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/proxy"
)

// readKeys fills in the provider's key and the agents', if the gateway is to hold them.
func readKeys(config *proxy.Config) (err error) {
	if config.UpstreamKey, err = secret("BACKSTOP_UPSTREAM_KEY"); err != nil {
		return err
	}
	list, err := secret("BACKSTOP_AGENT_KEYS")
	if err != nil || list == "" {
		return err
	}
	if config.AgentKeys, err = parseAgentKeys(list); err != nil {
		return fmt.Errorf("BACKSTOP_AGENT_KEYS: %w", err)
	}
	return nil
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
	if owner, taken := agentByKey[key]; taken && owner != agent {
		return fmt.Errorf("%s and %s have the same key", owner, agent)
	}
	agentByKey[key] = agent
	return nil
}
