// Package judging keeps a model judge affordable in the gateway: it adds a verdict
// cache, a deadline, a limit on concurrent calls and a circuit breaker for each caller.
package judging

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/sony/gobreaker/v2"

	"github.com/backstop-gateway/backstop/judge"
)

// Defaults for the zero values of [Options].
const (
	DefaultTimeout     = 15 * time.Second
	DefaultConcurrency = 4096
	DefaultCacheSize   = 4096

	breakerFailures   = 5
	breakerPause      = 15 * time.Second
	rememberedCallers = 4096
)

// ErrBreakerOpen is the one failure that a [Stage] adds to its model's.
var ErrBreakerOpen = errors.New("the judge is paused after repeated failures")

// Options configure a [Stage]. Zero values mean the defaults.
type Options struct {
	// Config's Timeout covers the model's work on one request, and starts once that has a slot.
	Config
	// Reasoned asks for a confidence and a reason for every kind, where the gateway asks as [judge.WithBriefAnswers] does.
	Reasoned bool
	// NoBreaker keeps asking for a caller whose model has had several outages in a row.
	NoBreaker bool
	// Observe is called once for each request that has a model, on its goroutine.
	Observe func(Observation)
}

// An Observation is what one request cost.
type Observation struct {
	Latency                   time.Duration
	InputTokens, OutputTokens int
	CacheHit                  bool
	// Err is the first failure among the results.
	Err error
}

// Outcome names how the request ended, from a fixed set fit for a metric's label:
// ok, cached, breaker_open, timeout, canceled, no_verdict or error.
func (o Observation) Outcome() string {
	switch {
	case o.CacheHit:
		return "cached"
	case o.Err == nil:
		return "ok"
	case errors.Is(o.Err, ErrBreakerOpen):
		return "breaker_open"
	case errors.Is(o.Err, context.DeadlineExceeded):
		return "timeout"
	case errors.Is(o.Err, context.Canceled):
		return "canceled"
	case errors.Is(o.Err, judge.ErrNoVerdict):
		return "no_verdict"
	}
	return "error"
}

// A Request is one case to judge for one caller.
type Request struct {
	// Caller is an opaque hash of the caller's key and model. Cached verdicts and
	// the breaker are shared only between requests with the same one.
	Caller string
	// Model is nil to judge by keywords alone.
	Model   judge.Model
	Keyword judge.Keyword
	Case    judge.Case
	Kinds   []judge.Kind
}

// A Stage is safe for concurrent use.
type Stage struct {
	options  Options
	slots    chan struct{}
	verdicts *lru.Cache[[sha256.Size]byte, []judge.Result] // nil when the cache is off
	breakers *lru.Cache[string, *breaker]
}

type breaker = gobreaker.CircuitBreaker[[]judge.Result]

// New returns a Stage.
func New(options Options) *Stage {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	s := &Stage{options: options, slots: make(chan struct{}, cmp.Or(max(options.Concurrency, 0), DefaultConcurrency))}
	// lru.New fails only for a size below 1.
	s.breakers, _ = lru.New[string, *breaker](rememberedCallers)
	if options.CacheSize >= 0 {
		s.verdicts, _ = lru.New[[sha256.Size]byte, []judge.Result](cmp.Or(options.CacheSize, DefaultCacheSize))
	}
	return s
}

// Judge returns one result for each of the request's kinds, in order.
func (s *Stage) Judge(ctx context.Context, r Request) []judge.Result {
	if r.Model == nil || len(r.Kinds) == 0 {
		return r.Keyword.Judge(ctx, r.Case, r.Kinds)
	}
	start := time.Now()
	var seen Observation
	results := s.cached(ctx, r, &seen)
	seen.Latency = time.Since(start)
	if s.options.Observe != nil {
		s.options.Observe(seen)
	}
	if !s.options.Ensemble {
		return results
	}
	// Weighed after the cache, so that reloaded keywords apply at once.
	return judge.Ensemble{
		Keyword:       r.Keyword,
		Primary:       settled(results),
		KeywordWeight: s.options.KeywordWeight,
		JudgeWeight:   1 - s.options.KeywordWeight,
	}.Judge(ctx, r.Case, r.Kinds)
}

// settled is a judge whose results are already known.
type settled []judge.Result

// Judge implements [judge.Judge].
func (s settled) Judge(context.Context, judge.Case, []judge.Kind) []judge.Result { return s }

func (s *Stage) cached(ctx context.Context, r Request, seen *Observation) []judge.Result {
	if s.verdicts == nil {
		return s.ask(ctx, r, seen)
	}
	key := cacheKey(r)
	if results, ok := s.verdicts.Get(key); ok {
		seen.CacheHit = true
		return slices.Clone(results)
	}
	results := s.ask(ctx, r, seen)
	if seen.Err == nil {
		s.verdicts.Add(key, slices.Clone(results))
	}
	return results
}

// cacheKey hashes JSON, which takes in any field that a case gains later.
func cacheKey(r Request) (key [sha256.Size]byte) {
	hash := sha256.New()
	// A verdict holds for the hour.
	r.Case.Now = r.Case.Now.UTC().Truncate(time.Hour)
	_ = json.MarshalWrite(hash, struct {
		Caller string
		Case   judge.Case
		Kinds  []judge.Kind
	}{r.Caller, r.Case, r.Kinds}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // plain values
	hash.Sum(key[:0])
	return key
}

// Full reports whether every slot is taken, so that a new request would have to wait.
func (s *Stage) Full() bool { return len(s.slots) == cap(s.slots) }

// ask goes through the breaker before it takes a slot, so a failing caller holds none.
// A request counts there once, however many windows it has.
func (s *Stage) ask(ctx context.Context, r Request, seen *Observation) []judge.Result {
	results, err := s.breaker(r.Caller).Execute(func() ([]judge.Result, error) {
		select {
		case s.slots <- struct{}{}:
			defer func() { <-s.slots }()
		case <-ctx.Done():
			return nil, errors.Join(judge.ErrNoVerdict, ctx.Err())
		}
		results := s.askModel(ctx, r, seen)
		if failed := slices.IndexFunc(results, func(result judge.Result) bool { return result.Err != nil }); failed >= 0 {
			return results, results[failed].Err
		}
		return results, nil
	})
	if errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests) {
		err = ErrBreakerOpen
	}
	if seen.Err = err; results == nil {
		return judge.Failed(r.Kinds, err)
	}
	return results
}

func (s *Stage) askModel(ctx context.Context, r Request, seen *Observation) []judge.Result {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	var counting sync.Mutex
	model := func(ctx context.Context, q judge.Query) (judge.Answer, error) {
		answer, err := r.Model(ctx, q)
		counting.Lock()
		defer counting.Unlock()
		seen.InputTokens += answer.InputTokens
		seen.OutputTokens += answer.OutputTokens
		return answer, err
	}
	ninth := s.options.Budget / 9 // judge.Budget's defaults have these proportions
	options := []judge.Option{judge.WithBudget(judge.Budget{Policy: 3 * ninth, Conversation: 4 * ninth, Output: 2 * ninth})}
	if !s.options.Reasoned {
		options = append(options, judge.WithBriefAnswers())
	}
	return judge.New(model, options...).Judge(ctx, r.Case, r.Kinds)
}

func (s *Stage) breaker(caller string) *breaker {
	if known, ok := s.breakers.Get(caller); ok {
		return known
	}
	fresh := gobreaker.NewCircuitBreaker[[]judge.Result](gobreaker.Settings{
		Timeout: breakerPause,
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			return !s.options.NoBreaker && counts.ConsecutiveFailures >= breakerFailures
		},
		// Only outages count. Otherwise one customer, whose messages the model
		// will not judge, could switch the judge off for everyone on the same key.
		IsExcluded: func(err error) bool {
			return errors.Is(err, judge.ErrNoVerdict) || errors.Is(err, context.Canceled)
		},
	})
	if known, raced, _ := s.breakers.PeekOrAdd(caller, fresh); raced {
		return known
	}
	return fresh
}
