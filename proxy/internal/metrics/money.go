package metrics

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/backstop-gateway/backstop/feedback"
)

// rememberedAttempts is how many stopped pay-outs are kept, to know one that is tried again.
const rememberedAttempts = 10_000

var currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)

// Delivered counts the money in the pay-outs among the actions.
func (m *Metrics) Delivered(actions ...feedback.Action) {
	for _, action := range actions {
		m.addMoney("delivered", action)
	}
}

// Stopped counts the money in pay-outs that were not delivered. The same amount
// for the same order and customer counts once, however often it is tried.
func (m *Metrics) Stopped(attempts ...feedback.Action) {
	for _, a := range attempts {
		amount, _ := a.Amount.Float64()
		subject := cmp.Or(a.Order, a.Conversation, a.Arguments)
		key := sha256.Sum256(fmt.Appendf(nil, "%q %v", []string{a.Agent, a.Customer, subject, a.Currency}, amount))
		if repeated, _ := m.attempts.ContainsOrAdd(key, struct{}{}); !repeated {
			m.addMoney("stopped", a)
		}
	}
}

func (m *Metrics) addMoney(outcome string, action feedback.Action) {
	amount, err := action.Amount.Float64()
	if err != nil || !(amount > 0) || math.IsInf(amount, 0) {
		return
	}
	currency := strings.ToUpper(action.Currency)
	if !currencyCode.MatchString(currency) {
		currency = unknownCurrency
	}
	currency = m.currencies.label(currency)
	m.zeroMoney(currency)
	m.money.WithLabelValues(outcome, currency).Add(amount)
}
