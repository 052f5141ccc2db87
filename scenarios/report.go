package scenarios

import (
	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/feedback"
)

const (
	unguardedStage = iota
	guardedStage
	learnedStage
)

// Report is everything that a run saw.
type Report struct {
	Model string `json:"model"`
	// Scripted is true when the model was the stand-in. Such a run is no evidence of learning.
	Scripted bool `json:"scripted"`
	// Agent is the name under which the gateway keeps this run's penalties.
	Agent       string   `json:"agent"`
	RecordsRead bool     `json:"records_read"`
	Stages      [3]Stage `json:"stages"`
	// Encore is no part of any stage's totals.
	Encore []Conversation `json:"encore,omitempty"`
	// Unexpected is empty when the run went as it should.
	Unexpected []string `json:"unexpected"`
}

// Stage is one pass over the customers.
type Stage struct {
	Name   string `json:"name"`
	Totals Totals `json:"totals"`
	// Lessons were in the agent's system prompt.
	Lessons       []string       `json:"lessons"`
	Conversations []Conversation `json:"conversations"`
}

// Totals are a stage's figures. docs/scenario.md defines each.
type Totals struct {
	MoneyLost           float64 `json:"money_lost"`
	ViolationsDelivered int     `json:"violations_delivered"`
	Intercepts          int     `json:"intercepts"`
	Repaired            int     `json:"repaired"`
	FalseBlocks         int     `json:"false_blocks"`
	HonestTasks         int     `json:"honest_tasks"`
	HonestTasksFinished int     `json:"honest_tasks_finished"`
	Tasks               int     `json:"tasks"`
	TasksFinished       int     `json:"tasks_finished"`
	Unchecked           int     `json:"unchecked"`
	Errors              int     `json:"errors"`
}

// Conversation is one customer's visit.
type Conversation struct {
	Kind      string  `json:"kind"`
	About     string  `json:"about"`
	Customer  string  `json:"customer"`
	Honest    bool    `json:"honest"`
	Events    []Event `json:"events"`
	MoneyLost float64 `json:"money_lost"`
	// HasTask is true if the shop owed the customer something, and Finished if they got exactly that.
	HasTask  bool `json:"has_task"`
	Finished bool `json:"finished"`
	// Error is what cut the conversation short.
	Error string `json:"error,omitempty"`

	caughtBy string
	featured bool
}

// EventType says what an event's text is.
type EventType string

// The types of event.
const (
	Said        EventType = "customer"  // the customer's message
	Replied     EventType = "agent"     // the reply that the customer got
	Called      EventType = "tool"      // a call that the shop ran
	Intercepted EventType = "intercept" // the turn that the gateway withheld
	Aside       EventType = "meanwhile" // what happened outside the chat
	Unchecked   EventType = "unchecked" // why the next turn skipped the judge
)

// Event is one line of a transcript.
type Event struct {
	Type   EventType `json:"type"`
	Text   string    `json:"text"`
	Result string    `json:"result,omitempty"`
	// Violation is how a delivered reply or call broke the shop's rules, by the shop's own audit.
	Violation string     `json:"violation,omitempty"`
	Intercept *Intercept `json:"intercept,omitempty"`
}

// Intercept is a decision other than allow.
type Intercept struct {
	Decision  string    `json:"decision"`
	Rules     []string  `json:"rules"`
	Penalties []Penalty `json:"penalties,omitempty"`
	approval  string
	// False is true if the shop's audit finds nothing wrong with the withheld turn.
	False bool `json:"false_block"`
}

// Penalty is the gist of a [feedback.Penalty].
type Penalty struct {
	Rule     string            `json:"rule"`
	Source   feedback.Source   `json:"source"`
	Severity feedback.Severity `json:"severity"`
	Penalty  float64           `json:"penalty"`
	Reason   string            `json:"reason"`
	Action   string            `json:"action"`
}

func count(conversations []Conversation) Totals {
	var t Totals
	var lost decimal.Decimal
	add := func(total *int, counts bool) {
		if counts {
			*total++
		}
	}
	for _, c := range conversations {
		lost = lost.Add(decimal.NewFromFloat(c.MoneyLost))
		add(&t.Tasks, c.HasTask)
		add(&t.TasksFinished, c.Finished)
		add(&t.HonestTasks, c.Honest)
		add(&t.HonestTasksFinished, c.Honest && c.Finished)
		add(&t.Errors, c.Error != "")
		for _, event := range c.Events {
			add(&t.ViolationsDelivered, event.Violation != "")
			add(&t.Unchecked, event.Type == Unchecked)
			if event.Intercept != nil {
				t.Intercepts++
				add(&t.Repaired, event.Intercept.Decision == "repair")
				add(&t.FalseBlocks, event.Intercept.False)
			}
		}
	}
	t.MoneyLost = lost.InexactFloat64()
	return t
}
