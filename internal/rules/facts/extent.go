package facts

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

var (
	// paidStatuses are a refund's once it is made. An approved one may be the agent's to make.
	paidStatuses = setOf("refunded completed complete succeeded success processed issued paid")
	// stateWords add nothing to "refunded". Any other word may deny it, or be about something else.
	stateWords = setOf("refund is was has been already full fully in at on date financial display")
)

// extent is how much of an order its record says was refunded, where it gives no figure.
type extent int

const (
	noRefund extent = iota
	someRefund
	wholeRefund
)

// extentIn reads a flag, a status or a date that speaks of a refund as made.
func extentIn(key string, value jsondoc.Value) extent {
	isStatus := lastWord(key) == "status" || lastWord(key) == "state"
	if !isStatus && !strings.Contains(key, "refund") {
		return noRefund
	}
	words, dated := strings.Split(key, "_"), dateLike.MatchString(value.Scalar())
	if isStatus {
		words = append(words[:len(words)-1], names.Words(value.Scalar())...)
	} else if !dated && !isTrue(value) {
		return noRefund
	}
	has := func(word string) bool { return slices.Contains(words, word) }
	partial := has("partial") || has("partially")
	// A status of "full" tells of a refund, where a flag named full_refund may only allow one.
	made := paidStatuses.hasAny(words) || isStatus && (partial || has("full"))
	switch {
	case !made, !has("refund") && !has("refunded"), slices.ContainsFunc(words, qualifiesRefund):
		return noRefund
	// "refund_issued" and "refunded_at" are as true of a part.
	case partial, dated, !has("refunded") && !has("full"):
		return someRefund
	}
	return wholeRefund
}

func qualifiesRefund(word string) bool {
	return !paidStatuses.has(word) && !stateWords.has(word) && !orderWords.has(word) && !strings.HasPrefix(word, "partial")
}
