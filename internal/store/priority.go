package store

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const (
	// halfLife is the age at which a penalty weighs half as much.
	halfLife = 24 * time.Hour
	// lessonWindow and sampleWindow are how many of the newest records count.
	lessonWindow = 1000
	sampleWindow = 5000
)

// logWeight is the logarithm of an entry's priority, which old entries would
// otherwise round to zero.
func logWeight(entry contract.Entry, now time.Time) float64 {
	age := max(now.Sub(entry.Time), 0)
	return math.Log(max(entry.Penalty, 0)) - math.Ln2*float64(age)/float64(halfLife)
}

// Sample draws up to n distinct recent records, each with a chance in proportion
// to its penalty halved for every day of its age. False blocks are left out.
func (s *Store) Sample(ctx context.Context, filter feedback.Filter, n int) ([]feedback.Penalty, error) {
	n, err := pageLimit(n)
	if err != nil {
		return nil, err
	}
	entries, err := s.penalties.scan(ctx, contract.Span{Term: contract.Narrowest(filter), Limit: sampleWindow, NewestFirst: true}, filter.Outcome != "")
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e contract.Entry) bool {
		return e.Label == feedback.FalseBlock || !e.Matches(filter)
	})
	// Each entry rings at an exponential time with its weight as the rate. The
	// first n to ring are a weighted sample without replacement.
	now := time.Now()
	rings := make(map[string]float64, len(entries))
	for _, entry := range entries {
		rings[entry.ID] = math.Log(rand.ExpFloat64()) - logWeight(entry, now)
	}
	slices.SortFunc(entries, func(a, b contract.Entry) int { return cmp.Compare(rings[a.ID], rings[b.ID]) })
	return s.penalties.load(ctx, fitting(entries[:min(n, len(entries))], pageBytes))
}

// Lessons reads an agent's lessons from the store, most costly first.
func (s *Store) Lessons(ctx context.Context, agent string) ([]feedback.Lesson, error) {
	entries, err := s.lessons.recent(ctx, cmp.Or(agent, feedback.DefaultAgent))
	if err != nil {
		return nil, err
	}
	return rank(entries, time.Now()), nil
}

// rank gives one lesson per rule, in the words that the operator used last, and
// merges the rules that share their words.
func rank(entries []contract.Entry, now time.Time) []feedback.Lesson {
	byRule := map[string]*feedback.Lesson{}
	for _, entry := range entries {
		if entry.Label == feedback.FalseBlock {
			continue
		}
		lesson := byRule[entry.Rule]
		if lesson == nil {
			lesson = &feedback.Lesson{Rule: entry.Rule}
			byRule[entry.Rule] = lesson
		}
		if !entry.Time.Before(lesson.LastSeen) {
			lesson.Text, lesson.LastSeen = entry.Lesson, entry.Time
		}
		lesson.Count++
		lesson.Score += math.Exp(logWeight(entry, now))
	}

	var ranked []feedback.Lesson
	for _, lesson := range byRule {
		if lesson.Text != "" {
			ranked = append(ranked, *lesson)
		}
	}
	slices.SortFunc(ranked, costliestFirst)

	merged := []feedback.Lesson{}
	for _, lesson := range ranked {
		i := slices.IndexFunc(merged, func(l feedback.Lesson) bool { return l.Text == lesson.Text })
		if i < 0 {
			merged = append(merged, lesson)
			continue
		}
		merged[i].Count += lesson.Count
		merged[i].Score += lesson.Score
		if lesson.LastSeen.After(merged[i].LastSeen) {
			merged[i].LastSeen = lesson.LastSeen
		}
	}
	slices.SortFunc(merged, costliestFirst)
	return merged
}

func costliestFirst(a, b feedback.Lesson) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Rule, b.Rule))
}
