// Package penaltyapi serves penalty records, lessons and actions on the admin port. It
// does no authentication: the mux that it is registered on must.
package penaltyapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/notify"
	"github.com/backstop-gateway/backstop/internal/replay/example"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/proxy/internal/metrics"
)

const (
	timeout = 45 * time.Second
	maxBody = 4 << 10
)

// Register adds the routes under /v1/penalties, /v1/faults, /v1/actions, /v1/approvals and /v1/lessons, and the console's /v1/overview.
func Register(mux *http.ServeMux, penalties *store.Store, traffic *metrics.Metrics, webhook *notify.Webhook, inForce func() *rules.Policy) {
	a := &api{store: penalties, traffic: traffic, webhook: webhook, inForce: inForce}
	mux.Handle("/v1/penalties", methods{http.MethodGet: serve(a.list), http.MethodDelete: serve(a.erase)})
	mux.Handle("/v1/penalties/sample", methods{http.MethodGet: serve(a.sample)})
	mux.Handle("/v1/penalties/{id}", methods{http.MethodGet: serve(a.get), http.MethodDelete: serve(a.eraseOne)})
	mux.Handle("/v1/penalties/{id}/label", methods{http.MethodPut: serve(a.label)})
	mux.Handle("/v1/penalties/{id}/example", methods{http.MethodGet: a.download("application/yaml", example.FromPenalty)})
	mux.Handle("/v1/penalties/{id}/case", methods{http.MethodGet: a.download("application/jsonl", example.JudgeCase)})
	mux.Handle("/v1/faults/{id}", methods{http.MethodGet: serve(a.fault), http.MethodDelete: serve(a.eraseOne)})
	mux.Handle("/v1/actions", methods{http.MethodGet: serve(a.actions)})
	mux.Handle("/v1/actions/resume", methods{http.MethodPost: serve(a.resume)})
	mux.Handle("/v1/actions/{id}", methods{http.MethodDelete: serve(a.eraseOne)})
	mux.Handle("/v1/actions/{id}/release", methods{http.MethodPost: serve(a.release)})
	mux.Handle("/v1/approvals", methods{http.MethodGet: serve(a.approvals)})
	mux.Handle("/v1/approvals/{id}", methods{http.MethodGet: serve(a.approval), http.MethodPut: serve(a.rule)})
	mux.Handle("/v1/lessons", methods{http.MethodGet: serve(a.lessons)})
	mux.Handle("/v1/overview/money", methods{http.MethodGet: serve(a.money)})
	mux.Handle("/v1/overview", methods{http.MethodGet: serve(a.overview)})
}

type api struct {
	store   *store.Store
	traffic *metrics.Metrics
	webhook *notify.Webhook
	inForce func() *rules.Policy
}

type list[Item any] struct {
	Data []Item `json:"data"`
}

func (a *api) list(r *http.Request) (feedback.Page, error) {
	query, err := parseQuery(r, slices.Concat(filterParameters, []string{"limit", "after", "order"}))
	if err != nil {
		return feedback.Page{}, err
	}
	return a.store.List(r.Context(), query)
}

func (a *api) sample(r *http.Request) (sample list[feedback.Penalty], err error) {
	query, err := parseQuery(r, slices.Concat(filterParameters, []string{"limit"}))
	if err != nil {
		return sample, err
	}
	sample.Data, err = a.store.Sample(r.Context(), query.Filter, query.Limit)
	return sample, err
}

func (a *api) lessons(r *http.Request) (lessons list[feedback.Lesson], err error) {
	query, err := parseQuery(r, []string{"agent"})
	if err != nil {
		return lessons, err
	}
	lessons.Data, err = a.store.Lessons(r.Context(), query.Agent)
	return lessons, err
}

func (a *api) get(r *http.Request) (feedback.Penalty, error) {
	return a.store.Get(r.Context(), r.PathValue("id"))
}

func (a *api) fault(r *http.Request) (feedback.Penalty, error) {
	return a.store.Fault(r.Context(), r.PathValue("id"))
}

func (a *api) label(r *http.Request) (feedback.Penalty, error) {
	var body struct {
		Label *feedback.Label `json:"label"`
	}
	if err := readBody(r, &body); err != nil || body.Label == nil {
		return feedback.Penalty{}, invalid(`the body must be {"label": "false_block"}, or {"label": ""} to clear it`)
	}
	if err := a.store.Label(r.Context(), r.PathValue("id"), *body.Label); err != nil {
		return feedback.Penalty{}, err
	}
	return a.get(r)
}

func readBody[Body any](r *http.Request, into *Body) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBody))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func (a *api) erase(r *http.Request) (feedback.Erased, error) {
	query, err := parseQuery(r, []string{"conversation", "customer", "id"})
	if err != nil {
		return feedback.Erased{}, err
	}
	return a.store.Erase(r.Context(), feedback.Erasure{Conversation: query.Conversation, Customer: query.Customer, ID: r.URL.Query().Get("id")})
}

func (a *api) eraseOne(r *http.Request) (feedback.Erased, error) {
	return a.store.Erase(r.Context(), feedback.Erasure{ID: r.PathValue("id")})
}

// methods routes by method, and refuses the others in the API's error shape.
type methods map[string]http.HandlerFunc

func (m methods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if handler, ok := m[r.Method]; ok {
		handler(w, r)
		return
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	Refuse(w, http.StatusMethodNotAllowed, "invalid_request_error", fmt.Sprintf("this route takes %s, not %s", allowed, r.Method))
}

func serve[Result any](answer func(*http.Request) (Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		result, err := answer(r.WithContext(ctx))
		if err != nil {
			fail(w, err)
			return
		}
		respond(w, http.StatusOK, result)
	}
}

func fail(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, store.ErrInvalid):
		Refuse(w, http.StatusBadRequest, "invalid_request_error", err.Error())
	case errors.Is(err, store.ErrSettled):
		Refuse(w, http.StatusConflict, "invalid_request_error", err.Error())
	case errors.Is(err, feedback.ErrNotFound):
		Refuse(w, http.StatusNotFound, "not_found_error", err.Error())
	default:
		Refuse(w, http.StatusServiceUnavailable, "store_error", err.Error())
	}
}

// Refuse answers in the error shape of the whole admin port.
func Refuse(w http.ResponseWriter, status int, kind, message string) {
	respond(w, status, map[string]feedback.APIError{"error": {Type: kind, Message: message}})
}

func respond[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only when the client has left.
}
