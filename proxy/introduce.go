package main

import (
	"cmp"
	"log/slog"

	"github.com/backstop-gateway/backstop/proxy"
)

// introduce logs what is in force.
func (f *serveFlags) introduce(config proxy.Config, running *proxy.Gateway) {
	upstream := *config.Proxy.Upstream
	upstream.RawQuery = "" // may hold a key
	keys := "each caller's own passes through"
	if config.Proxy.Access != nil {
		keys = "the gateway holds the provider's"
	}
	log, current := config.Logger, running.Policies.Current()
	log.Info("point the agent's base URL here", "base_url", running.URL+"/v1", "upstream", upstream.String(), "keys", keys, "mode", f.mode.String(), "version", config.Version)
	log.Info("policy", "folder", cmp.Or(config.PolicyDir, "(bundled rules)"), "rules", len(current.For("").Rules), "policy_version", current.Version)

	cost := "one more model call for each text reply"
	if f.judge.mode == judgeKeyword || f.judge.mode == judgeOff {
		cost = "none, and promises and false claims go unchecked"
	}
	log.Info("judge", "judge", f.judge.mode, "cost", cost, slog.Int("repair", config.Proxy.Repairs), "lessons", f.lessons.String())
	if unasked := f.judge.unanswerable(current); len(unasked) > 0 {
		log.Warn("policy.yaml sets these kinds, and --judge "+f.judge.mode+" can't answer them", "kinds", unasked)
	}
	if config.Proxy.Shadow && (config.Proxy.Repairs > 0 || config.Proxy.InjectLessons || config.Proxy.Sentences) {
		log.Warn("shadow mode changes no request or reply, so --repair, --lessons and --stream have no effect")
	}

	kind := "embedded"
	if f.store.redisURL != "" {
		kind = "redis"
	}
	dir, _ := f.store.dataDir() // opening the store has found it
	log.Info("penalties", "store", kind, "data", dir)
	log.Info("console and metrics", "admin", running.AdminURL, "token_required", config.AdminToken != "")
	if config.Proxy.Access != nil && config.AdminToken == "" {
		log.Warn("any agent on this machine can read every agent's records on the admin port: set BACKSTOP_ADMIN_TOKEN")
	}
}
