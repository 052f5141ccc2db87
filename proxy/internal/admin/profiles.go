package admin

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/profile/learn"
	"github.com/backstop-gateway/backstop/proxy/internal/admin/penaltyapi"
)

// listProfiles reads the store, and so also has what other gateways have learnt for callers that this one hasn't served.
func (g Gateway) listProfiles(w http.ResponseWriter, r *http.Request) {
	tools, models, err := learn.Stored(r.Context(), g.Store)
	if err != nil {
		penaltyapi.Refuse(w, http.StatusServiceUnavailable, "api_error", "the store can't be read: "+err.Error())
		return
	}
	respond(w, learn.NewOverview(g.Policies.Current(), tools, models))
}

func (g Gateway) forgetProfiles(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	what := learn.Forgetting{Agent: query.Get("agent"), Tool: query.Get("tool"), Model: query.Get("model")}
	if (what.Tool == "") == (what.Model == "") {
		penaltyapi.Refuse(w, http.StatusBadRequest, "invalid_request_error", "give either tool or model")
		return
	}
	removed, err := learn.Forget(r.Context(), g.Store, what)
	if err != nil {
		penaltyapi.Refuse(w, http.StatusServiceUnavailable, "api_error", "the store can't be changed: "+err.Error())
		return
	}
	respond(w, map[string]int{"forgotten": removed})
}

func adviseOnProfiles(overview learn.Overview) (all []advice) {
	for _, verdict := range overview.Models {
		if err := verdict.Err(); err != nil {
			all = append(all, advice{Kind: "unfit", Text: fmt.Sprintf("Nothing is learnt, because %v. Declare the tools in policy.yaml, or set --judge-model.", err)})
		}
	}
	var loosened []string
	for _, report := range overview.Profiles {
		if len(report.Loosened) > 0 && !slices.Contains(loosened, report.Name) {
			loosened = append(loosened, report.Name)
		}
	}
	if loosened != nil {
		text := "The model's profiles of these tools let more through than the conventions would: " + strings.Join(loosened, ", ") + ". Check them."
		all = append(all, advice{Kind: "loosened", Text: text, Paste: "backstop profiles"})
	}
	return all
}
