package proxy

import (
	"cmp"
	"log/slog"
	"net/url"
	"slices"

	"github.com/backstop-gateway/backstop/internal/guard/judging"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// logStartup logs the settings that the gateway has started with.
func (s *Server) logStartup(base *url.URL) {
	config, upstream := s.config, *base
	upstream.RawQuery = "" // may hold a key
	keys := "each caller's own passes through"
	if config.UpstreamKey != "" {
		keys = "the gateway holds the provider's"
	}
	log, current := config.Logger, s.policies.Current()
	log.Info("point the agent's base URL here", "base_url", s.url+"/v1", "upstream", upstream.String(), "keys", keys, "mode", config.mode(), "version", config.Version)
	log.Info("policy", "folder", cmp.Or(config.PolicyDir, "(bundled rules)"), "rules", len(current.For("").Rules), "policy_version", current.Version)
	s.policies.LogWarnings()

	cost, lessons := "one more model call for each text reply", "off"
	if config.Judge.Mode == judging.Keyword || config.Judge.Mode == judging.Off {
		cost = "none, and promises and false claims go unchecked"
	}
	if config.InjectLessons {
		lessons = "inject"
	}
	log.Info("judge", "judge", config.Judge.Mode, "cost", cost, slog.Int("repair", config.Repairs), "lessons", lessons)
	if unasked := unanswerable(judging.Config(config.Judge), current); len(unasked) > 0 {
		log.Warn("policy.yaml sets these kinds, and --judge "+config.Judge.Mode+" can't answer them", "kinds", unasked)
	}
	if config.Shadow && (config.Repairs > DefaultRepairs || config.InjectLessons || config.StreamSentences) {
		log.Warn("shadow mode changes no request or reply, so --repair, --lessons and --stream have no effect")
	}

	kind := "embedded"
	if config.Store.RedisURL != "" {
		kind = "redis"
	}
	log.Info("penalties", "store", kind, "data", config.Store.Dir)
	log.Info("console and metrics", "admin", s.adminURL, "token_required", config.AdminToken != "")
	if config.UpstreamKey != "" && config.AdminToken == "" {
		log.Warn("any agent on this machine can read every agent's records on the admin port: set BACKSTOP_ADMIN_TOKEN")
	}
}

// unanswerable lists the kinds that the operator has set and that the chosen judge can't answer.
func unanswerable(judge judging.Config, p *rules.Policy) (kinds []string) {
	for _, agent := range append(p.Agents(), "") {
		for name, kind := range p.For(agent).Settings.Judge.Kinds {
			if kind.Action != settings.Off && !judge.CanAnswer(name) {
				kinds = append(kinds, name)
			}
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
