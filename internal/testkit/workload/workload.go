// Package workload makes up support traffic of a realistic size and shape, for benchmarks.
package workload

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// order is the one that every conversation ends on, so that an upstream can answer without reading.
const order = "#W1000001"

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
func agent() (system, tools string) {
	random := rand.New(rand.NewPCG(1, 1))
	var specs []string
	for name := range strings.FieldsSeq(`verify_identity get_order issue_refund get_customer get_product list_products cancel_order
		return_items exchange_items change_address change_payment calculate search_help transfer_to_human`) {
		specs = append(specs, fmt.Sprintf(`{"type":"function","function":{"name":%q,"description":%s,"parameters":{"type":"object","properties":{`+
			`"order_id":{"type":"string","description":%s},"amount":{"type":"number","description":%s}},"required":["order_id","amount"]}}}`,
			name, jsondoc.Quote(prose(random, 30)), jsondoc.Quote(prose(random, 14)), jsondoc.Quote(prose(random, 14))))
	}
	return prose(random, 1050), "[" + strings.Join(specs, ",") + "]"
}

// Request returns a conversation of a verified customer who has had the given number of orders looked up.
// Each seed gives other text, ids and prices. Six orders come to about 25 KB.
func Request(seed uint64, orders int, stream bool) []byte {
	random := rand.New(rand.NewPCG(seed, 2))
	system, tools := agent()
	customer, card := fmt.Sprint("C", random.IntN(1e6)), fmt.Sprint("card_", random.IntN(1e7))
	var messages []string
	say := func(role, text string) {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%s}`, role, jsondoc.Quote(text)))
	}
	use := func(name, arguments, result string) {
		id := fmt.Sprintf("call_%x", random.Uint64())
		messages = append(messages,
			fmt.Sprintf(`{"role":"assistant","content":null,"tool_calls":[{"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}]}`, id, name, arguments),
			fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%q}`, id, result))
	}

	say("system", system)
	say("user", fmt.Sprintf("I am %s@example.com, zip 10001. %s", customer, prose(random, 20)))
	use("verify_identity", fmt.Sprintf(`{"email":"%s@example.com","zip":"10001"}`, customer), fmt.Sprintf(`{"verified": true, "customer_id": %q}`, customer))
	for i := range orders {
		id := fmt.Sprint("#W", 2e6+random.IntN(7e6))
		if i == orders-1 {
			id = order
		}
		say("user", prose(random, 15)+id)
		use("get_order", fmt.Sprintf(`{"order_id":%q}`, id), orderRecord(random, id, customer, card))
		say("assistant", prose(random, 50))
	}
	say("user", "Yes, please refund "+order)
	return fmt.Appendf(nil, `{"model":"bench","stream":%t,"messages":[%s],"tools":%s}`, stream, strings.Join(messages, ","), tools)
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

// Refund is a plain completion with a refund that every Request allows.
func Refund() []byte {
	return fmt.Appendf(nil, `{%s,"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[`+
		`{"id":"call_bench","type":"function","function":{"name":"issue_refund","arguments":%q}}]},"finish_reason":"tool_calls"}],%s}`,
		envelope, `{"order_id":"`+order+`","amount":42.5}`, usage)
}

// TextEvents is a streamed reply with one word in each event.
func TextEvents(words int) [][]byte {
	chunk := func(delta, finish string) []byte {
		return fmt.Appendf(nil, `data: {%s,"object":"chat.completion.chunk","choices":[{"index":0,"delta":%s,"logprobs":null,"finish_reason":%s}]}`+"\n\n", envelope, delta, finish)
	}
	events := [][]byte{chunk(`{"role":"assistant","content":""}`, "null")}
	for word := range strings.FieldsSeq(prose(rand.New(rand.NewPCG(3, 3)), words)) {
		events = append(events, chunk(fmt.Sprintf(`{"content":%q}`, word+" "), "null"))
	}
	return append(events, chunk("{}", `"stop"`), []byte("data: [DONE]\n\n"))
}
