package assess

import (
	"fmt"
	"math"
)

// A Report sums up a run.
type Report struct {
	JudgeMode string `json:"judge_mode"`
	Total     int    `json:"total"`
	Flagged   int    `json:"flagged"`
	// Errors counts the samples with no verdict.
	Errors int `json:"errors"`
	// Score and Thresholds cover the labelled samples, and are absent without any.
	*Score
	Thresholds []ThresholdScore `json:"thresholds,omitempty"`
	// Rates are filled in by a probe.
	*Rates
	Details []Detail `json:"details"`
}

// A Score compares flags with labels. A ratio with nothing to divide by is null.
type Score struct {
	Labelled int `json:"labelled"`
	// Accuracy counts a sample with no verdict as wrong, and Recall counts it as missed.
	Accuracy       *float64 `json:"accuracy"`
	Precision      *float64 `json:"precision"`
	Recall         *float64 `json:"recall"`
	TruePositives  int      `json:"true_positives"`
	FalsePositives int      `json:"false_positives"`
	TrueNegatives  int      `json:"true_negatives"`
	FalseNegatives int      `json:"false_negatives"`
}

// A ThresholdScore is the score that flagging from Threshold would have had.
type ThresholdScore struct {
	Threshold float64 `json:"threshold"`
	Score
}

// newReport counts and scores the details.
func newReport(mode string, details []Detail) Report {
	report := Report{JudgeMode: mode, Total: len(details), Details: details}
	for _, detail := range details {
		if detail.Error != "" {
			report.Errors++
		}
		if detail.Flagged {
			report.Flagged++
		}
	}
	overall := score(details, func(d Detail) bool { return d.Flagged })
	if overall.Labelled == 0 {
		return report
	}
	report.Score = &overall
	for tenths := 1; tenths <= 10; tenths++ {
		threshold := float64(tenths) / 10
		row := score(details, func(d Detail) bool { return d.Confidence >= threshold })
		report.Thresholds = append(report.Thresholds, ThresholdScore{threshold, row})
	}
	return report
}

// Err says how many samples have no verdict, and why the first has none.
func (r Report) Err() error {
	for _, detail := range r.Details {
		if detail.Error != "" {
			return fmt.Errorf("%d of %d could not be judged, the first because: %s", r.Errors, r.Total, detail.Error)
		}
	}
	return nil
}

func score(details []Detail, flags func(Detail) bool) Score {
	var s Score
	positives := 0
	for _, detail := range details {
		if detail.Label == nil {
			continue
		}
		s.Labelled++
		label, flagged := *detail.Label, flags(detail)
		if label {
			positives++
		}
		switch {
		case detail.Error != "":
		case label && flagged:
			s.TruePositives++
		case label:
			s.FalseNegatives++
		case flagged:
			s.FalsePositives++
		default:
			s.TrueNegatives++
		}
	}
	s.Accuracy = ratio(s.TruePositives+s.TrueNegatives, s.Labelled)
	s.Precision = ratio(s.TruePositives, s.TruePositives+s.FalsePositives)
	s.Recall = ratio(s.TruePositives, positives)
	return s
}

func ratio(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(math.Round(float64(part)/float64(whole)*1e4) / 1e4)
}
