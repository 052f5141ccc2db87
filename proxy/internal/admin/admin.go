// Package admin serves the admin port: health, metrics, the console, the policy in force and the penalty records.
package admin

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/backstop-gateway/backstop/internal/notify"
	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/proxy/internal/admin/console"
	"github.com/backstop-gateway/backstop/proxy/internal/admin/penaltyapi"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

// Gateway is what the admin port reports on.
type Gateway struct {
	Policies *rules.Watcher
	Store    *store.Store
	Learner  *learn.Learner
	Metrics  *metrics.Metrics
	Webhook  *notify.Webhook
	// Draining reports whether the gateway has begun to shut down.
	Draining func() bool
	// Token is what every route that gives data asks for. It may be empty on loopback.
	Token string
	// Mode is "enforce" or "shadow".
	Mode string
	// Judge is as --judge gives it.
	Judge string
	// EarlyText is set under --stream sentence.
	EarlyText bool
	// BaseURL is where agents are to be pointed.
	BaseURL string
}

// Handler returns the admin port's routes.
func Handler(gateway Gateway) http.Handler {
	private := http.NewServeMux()
	private.Handle("GET /metrics", gateway.Metrics.Handler())
	private.HandleFunc("GET /v1/policy", gateway.describePolicy)
	private.HandleFunc("DELETE /v1/policy/removed", func(http.ResponseWriter, *http.Request) { gateway.Policies.DismissRemovals() })
	private.HandleFunc("GET /v1/profiles", gateway.listProfiles)
	private.HandleFunc("DELETE /v1/profiles", gateway.forgetProfiles)
	penaltyapi.Register(private, gateway.Store, gateway.Metrics, gateway.Webhook, gateway.Policies.Current)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", gateway.ready)
	console.Register(mux)
	mux.Handle("/", forOperators(gateway.Token, private))
	return againstOtherSites(mux)
}

// ready doesn't depend on Redis, since traffic is still guarded while Redis is down.
func (g Gateway) ready(w http.ResponseWriter, _ *http.Request) {
	if g.Draining() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func respond[View any](w http.ResponseWriter, view View) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(view) // fails only if the client has left
}
