package facts

import (
	"cmp"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// ContextName is what the application's own orders are shown by, as a lookup's are by its tool.
const ContextName = "X-Backstop-Context"

// appContext is what the application says of the request.
type appContext struct {
	value jsondoc.Value
	// orders stands in for a lookup that gave the context's orders, if it has any.
	orders *Step
}

// Context returns what the application says of the request, which is an empty object if it says nothing.
func (c *Conversation) Context() jsondoc.Value { return c.app().value }

func (c *Conversation) app() *appContext {
	if c.context != nil {
		return c.context
	}
	c.context = &appContext{}
	c.context.value, _ = jsondoc.ParseString(cmp.Or(c.turn.Context, "{}")) // turn.ReadContext has checked it
	orders := c.context.value.Get("orders")
	if !orders.Exists() {
		return c.context
	}
	shown := orders.Raw()
	if orders.Kind() == jsondoc.Array {
		var records [][]byte
		for order := range orders.Items() {
			if records = append(records, order.Raw()); order.Scalar() != "" {
				records[len(records)-1] = jsondoc.NewObject(jsondoc.Set("id", order.Raw()))
			}
		}
		shown = jsondoc.NewArray(records...)
	}
	step := &Step{Call: turn.Call{Name: ContextName}, given: OK}
	step.answer = &turn.Message{Role: turn.Tool, Text: string(jsondoc.NewObject(jsondoc.Set("orders", shown)))}
	step.Tool, c.context.orders = c.toolOf(step, profile.Read), step
	return c.context
}

// lookups returns the results that may show an order. The application's come before all.
func (c *Conversation) lookups(history []*Step) []*Step {
	if c.turn.Context == "" || c.app().orders == nil {
		return history
	}
	return append([]*Step{c.app().orders}, history...)
}

// signedIn returns the customer whom the application vouches for, under all of their ids.
func (c *Conversation) signedIn() (customer person) {
	if c.turn.Customer == "" && (c.turn.Context == "" || c.settings.Identity != settings.ByApplication) {
		return nil
	}
	app := c.toolOf(&Step{Call: turn.Call{Name: ContextName}}, profile.Read)
	customer = customer.with(app, byID, c.turn.Customer)
	for id := range c.Context().Get("customer_ids").Children() {
		customer = customer.with(app, byID, id.Scalar())
	}
	return customer
}
