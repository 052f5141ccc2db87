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

// logWeight is the logarithm of a summary's priority, which old summaries would
// otherwise round to zero.
func logWeight(summary contract.Summary, now time.Time) float64 {
	age := max(now.Sub(summary.Time), 0)
	return math.Log(max(summary.Penalty, 0)) - math.Ln2*float64(age)/float64(halfLife)
}

// Sample draws up to n distinct recent records, each with a chance in proportion
// to its penalty halved for every day of its age. False blocks are left out.
func (s *Store) Sample(ctx context.Context, filter feedback.Filter, n int) ([]feedback.Penalty, error) {
	n, err := pageLimit(n)
	if err != nil {
		return nil, err
	}
	summaries, err := s.scan(ctx, s.penalties.log, contract.Span{Term: contract.Narrowest(filter), Limit: sampleWindow, NewestFirst: true}, filter)
	if err != nil {
		return nil, err
	}
	summaries = slices.DeleteFunc(summaries, func(e contract.Summary) bool {
		return e.Label == feedback.FalseBlock || !e.Matches(filter)
	})
	// Each summary draws an exponentially distributed number, with its weight as the rate.
	// The n lowest draws are a weighted sample without replacement.
	now := time.Now()
	draws := make(map[string]float64, len(summaries))
	for _, summary := range summaries {
		draws[summary.ID] = math.Log(rand.ExpFloat64()) - logWeight(summary, now)
	}
	slices.SortFunc(summaries, func(a, b contract.Summary) int { return cmp.Compare(draws[a.ID], draws[b.ID]) })
	return load(ctx, s.penalties.log, fitting(summaries[:min(n, len(summaries))], pageBytes), decodePenalty)
}

// Lessons reads an agent's lessons from the store, most costly first.
func (s *Store) Lessons(ctx context.Context, agent string) ([]feedback.Lesson, error) {
	summaries, err := s.lessons.recent(ctx, cmp.Or(agent, feedback.DefaultAgent))
	if err != nil {
		return nil, err
	}
	return rank(summaries, time.Now()), nil
}

// rank gives one lesson per rule, in the words that the operator used last, and
// merges the rules that share their words.
func rank(summaries []contract.Summary, now time.Time) []feedback.Lesson {
	byRule := map[string]*feedback.Lesson{}
	for _, summary := range summaries {
		if summary.Label == feedback.FalseBlock {
			continue
		}
		lesson := byRule[summary.Rule]
		if lesson == nil {
			lesson = &feedback.Lesson{Rule: summary.Rule}
			byRule[summary.Rule] = lesson
		}
		if !summary.Time.Before(lesson.LastSeen) {
			lesson.Text, lesson.LastSeen = summary.Lesson, summary.Time
		}
		lesson.Count++
		lesson.Score += math.Exp(logWeight(summary, now))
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
