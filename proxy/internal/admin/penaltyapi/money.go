package penaltyapi

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/feedback"
)

// money is what one currency's pay-outs come to. Currency is empty for those that named none.
type money struct {
	Currency  string          `json:"currency"`
	Delivered decimal.Decimal `json:"delivered"`
	Stopped   decimal.Decimal `json:"stopped"`
}

// money adds up the actions that didn't fail and weren't released, and the pay-outs that were stopped.
// The same amount for the same order and customer is stopped once, however often it is tried.
func (a *api) money(r *http.Request) (sums list[money], _ error) {
	query, _, err := parseOverview(r)
	if err != nil {
		return sums, err
	}
	records, err := a.store.Summaries(r.Context())
	if err != nil {
		return sums, err
	}
	actions, err := a.store.ActionSummaries(r.Context())
	sums.Data = []money{}
	counted := map[[5]string]bool{}
	for i, one := range slices.Concat(actions, records) {
		if one.Amount == "" || !one.Matches(query.Filter) {
			continue
		}
		at := slices.IndexFunc(sums.Data, func(m money) bool { return m.Currency == one.Currency })
		if at < 0 {
			at, sums.Data = len(sums.Data), append(sums.Data, money{Currency: one.Currency})
		}
		amount, _ := decimal.NewFromString(one.Amount) // the gateway wrote it
		attempt := [5]string{one.Agent, one.Customer, cmp.Or(one.Order, one.Conversation, one.DecisionID), one.Currency, one.Amount}
		if sum := &sums.Data[at]; i >= len(actions) && !counted[attempt] {
			sum.Stopped, counted[attempt] = sum.Stopped.Add(amount), true
		} else if i < len(actions) && one.Status() != feedback.StatusFailed && one.Status() != feedback.StatusReleased {
			sum.Delivered = sum.Delivered.Add(amount)
		}
	}
	return sums, err
}
