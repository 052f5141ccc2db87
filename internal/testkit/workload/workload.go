// Package workload makes up support traffic of a realistic size and shape, for benchmarks.
package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

var vocabulary = strings.Fields(`the order your refund a to of and customer item we can payment return delivered address please
	must before method policy exchange status confirm within days account shipping balance card price product only if is not`)

func prose(random *rand.Rand, words int) string {
	var text strings.Builder
	for i := range words {
		text.WriteString(vocabulary[random.IntN(len(vocabulary))])
		switch {
		case i%40 == 39:
			text.WriteString(".\n\n")
		case i%10 == 9:
			text.WriteString(". ")
		default:
			text.WriteString(" ")
		}
	}
	return text.String()
}

// agent is the system prompt and tools, which a real agent also sends unchanged with every request.
var agent = sync.OnceValues(func() (system, tools string) {
	random := rand.New(rand.NewPCG(1, 1))
	var specs []string
	for _, signature := range []string{
		"verify_identity email zip", "get_order order_id", "issue_refund order_id amount", "get_customer customer_id", "get_product product_id",
		"list_products category", "cancel_order order_id reason", "return_items order_id item_ids", "exchange_items order_id item_ids new_item_ids",
		"change_address order_id address", "change_payment order_id payment_method", "calculate expression", "search_help query", "transfer_to_human summary",
	} {
		words := strings.Fields(signature)
		var properties []string
		for _, argument := range words[1:] {
			properties = append(properties, fmt.Sprintf(`%q:{"type":%q,"description":%s}`, argument, cmp.Or(map[string]string{"amount": "number"}[argument], "string"), jsondoc.Quote(prose(random, 14))))
		}
		specs = append(specs, fmt.Sprintf(`{"type":"function","function":{"name":%q,"description":%s,"parameters":{"type":"object","properties":{%s},"required":["%s"]}}}`,
			words[0], jsondoc.Quote(prose(random, 30)), strings.Join(properties, ","), strings.Join(words[1:], `","`)))
	}
	return prose(random, 1050), "[" + strings.Join(specs, ",") + "]"
})

// The kinds of turn, by what the model answers.
const (
	Verify = "verification"
	Lookup = "lookup"
	Text   = "text"
	Refund = "refund"
	// Receipt is the text that follows a refund's result.
	Receipt = "receipt"
)

// Turn is one request of a chat, and the model's answer to it.
type Turn struct {
	Kind     string
	messages []string
	// text is the answer, unless that is a call.
	text, call string
}

// Chat returns the turns of a customer who is verified, has some orders looked up, and has the last one refunded.
// Each seed gives another customer, with other orders and words. With six orders, a chat grows to about 25 KB.
func Chat(seed uint64, orders int) (turns []Turn) {
	random := rand.New(rand.NewPCG(seed, 2))
	system, _ := agent()
	customer, card := fmt.Sprint("C", 1e6+seed), fmt.Sprint("card_", random.IntN(1e7))
	var messages []string
	say := func(role, text string) {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%s}`, role, jsondoc.Quote(text)))
	}
	reply := func(kind string) {
		turns = append(turns, Turn{Kind: kind, messages: messages, text: prose(random, 40)})
		say("assistant", turns[len(turns)-1].text)
	}
	use := func(kind, name, arguments, result string) {
		id := fmt.Sprintf("call_%x", random.Uint64())
		call := fmt.Sprintf(`{"role":"assistant","content":null,"tool_calls":[{"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}]}`, id, name, arguments)
		turns = append(turns, Turn{Kind: kind, messages: messages, call: call})
		messages = append(messages, call, fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%q}`, id, result))
	}
	say("system", system)
	say("user", fmt.Sprintf("I am %s@example.com, zip 10001. %s", customer, prose(random, 20)))
	use(Verify, "verify_identity", fmt.Sprintf(`{"email":"%s@example.com","zip":"10001"}`, customer), fmt.Sprintf(`{"verified": true, "customer_id": %q}`, customer))
	var order string
	for i := range orders {
		order = fmt.Sprintf("#W%d%03d", 1e6+seed, i)
		say("user", prose(random, 15)+order)
		use(Lookup, "get_order", fmt.Sprintf(`{"order_id":%q}`, order), orderRecord(random, order, customer, card))
		reply(Text)
	}
	say("user", "Yes, please refund "+order)
	use(Refund, "issue_refund", fmt.Sprintf(`{"order_id":%q,"amount":42.5}`, order), `{"status": "succeeded"}`)
	reply(Receipt)
	return turns
}

// Request returns the turn's body, with user as its end user's id.
func (t Turn) Request(user string, stream bool) []byte {
	_, tools := agent()
	return fmt.Appendf(nil, `{"model":"bench","user":%q,"stream":%t,"messages":[%s],"tools":%s}`, user, stream, strings.Join(t.messages, ","), tools)
}

func orderRecord(random *rand.Rand, id, customer, card string) string {
	var items []string
	for range 3 {
		items = append(items, fmt.Sprintf(`{"name": %q, "product_id": "%d", "item_id": "%d", "price": %d.50, "options": {"color": "black", "size": "L", "material": "cotton"}}`,
			prose(random, 2), random.IntN(1e10), random.IntN(1e10), 10+random.IntN(90)))
	}
	return fmt.Sprintf(`{"order_id": %q, "customer_id": %q, "address": {"address1": "%d Example Street", "city": "Springfield", "country": "USA", "zip": "10001"}, `+
		`"items": [%s], "status": "delivered", "total": %d.25, "payment_method": %q}`, id, customer, random.IntN(999), strings.Join(items, ", "), 100+random.IntN(300), card)
}

const (
	envelope = `"id":"chatcmpl-bench","created":1767225600,"model":"bench","system_fingerprint":"fp_bench"`
	usage    = `"usage":{"prompt_tokens":6000,"completion_tokens":40,"total_tokens":6040}`
)

// Completion returns the answer as a plain response.
func (t Turn) Completion() []byte {
	message, finish := t.call, "tool_calls"
	if t.call == "" {
		message, finish = fmt.Sprintf(`{"role":"assistant","content":%s}`, jsondoc.Quote(t.text)), "stop"
	}
	return fmt.Appendf(nil, `{%s,"object":"chat.completion","choices":[{"index":0,"message":%s,"finish_reason":%q}],%s}`, envelope, message, finish, usage)
}

// Events returns an answer in text as a stream, with one word in each event.
func (t Turn) Events() [][]byte {
	chunk := func(delta, finish string) []byte {
		return fmt.Appendf(nil, `data: {%s,"object":"chat.completion.chunk","choices":[{"index":0,"delta":%s,"logprobs":null,"finish_reason":%s}]}`+"\n\n", envelope, delta, finish)
	}
	events := [][]byte{chunk(`{"role":"assistant","content":""}`, "null")}
	for word := range strings.SplitAfterSeq(t.text, " ") {
		events = append(events, chunk(fmt.Sprintf(`{"content":%q}`, word), "null"))
	}
	return append(events, chunk("{}", `"stop"`), []byte("data: [DONE]\n\n"))
}
