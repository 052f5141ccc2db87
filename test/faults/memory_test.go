//go:build integration && linux

package faults_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	gt "github.com/backstop-gateway/backstop/internal/testkit"
)

// filled repeats a piece up to a size, with each copy's number in place of #.
func filled(size int, piece string) string {
	var all strings.Builder
	for i := 0; all.Len() < size; i++ {
		all.WriteString(strings.ReplaceAll(piece, "#", strconv.Itoa(i)))
	}
	return all.String()
}

// shape is a request and the model's answer. Either is large.
type shape struct {
	history []gt.Message
	// messages is more of them, as JSON with a comma after each.
	messages string
	// answer is the model's whole body, if it isn't a refund.
	answer string
	policy []string
	// extra is the memory that one check may take beyond the multiple.
	extra int
	want  string
}

func shapes(size int) map[string]func() shape {
	const order = `{"order_id":"A1","customer_id":"C1","total":120.0,"rows":[%s0]}`
	// A piece grows as its quotes are escaped.
	text := func(piece string) string { return filled(size*len(piece)/(len(gt.JSON(piece))-len(`""`)), piece) }
	result := func(format, piece string) func() shape {
		return func() shape {
			return shape{history: gt.Used("get_order", `{"order_id":"A1"}`, fmt.Sprintf(format, text(piece)))}
		}
	}
	answered := func(build func() shape) func() shape {
		return func() shape {
			s := build()
			s.answer = gt.Completion(gt.Text(filled(400, "Word # ") + "https://example.com/a, 4242 4242 4242 4242"))
			s.want = "block"
			return s
		}
	}
	// These are counted as if each object had 64 bytes.
	tiny := func(piece string) string { return strings.Repeat(piece, size/64/strings.Count(piece, "{")) }
	reply := func(piece string) func() shape {
		return func() shape { return shape{answer: gt.Completion(gt.Text(text(piece)))} }
	}
	nested := strings.Repeat("[", 190) + strings.Repeat("]", 190) + ","
	all := map[string]func() shape{
		"numbers":          result(order, "7,"),
		"tiny objects":     result(order, `{"a":#},`),
		"empty objects":    result(order, "{},"),
		"deep nesting":     result(order, nested),
		"many keys":        result(`{"order_id":"A1","total":120.0,%s"z":0}`, `"k#":0,`),
		"JSON in a string": result(`{"body":"{\"order_id\":\"A1\",\"total\":120.0,\"rows\":[%s0]}"}`, "7,"),
		"Python":           result(`{'order_id': 'A1', 'total': 120.0, 'rows': [%s0]}`, "7, "),
		"spaced digits":    result("Order A1. Total: $120.00. %s", "1 "),
		"wide letters":     result("Order A1. Total: $120.00. %s", "ｗ"),
		"markup":           result("Order A1. Total: $120.00. %s", "*a* "),
		"system prompt":    func() shape { return shape{history: []gt.Message{{Role: "system", Content: text("a ")}}} },
		"tiny messages":    func() shape { return shape{messages: tiny(`{"role":"user"},`)} },
		"tiny calls":       func() shape { return shape{messages: `{"role":"assistant","tool_calls":[` + tiny("{},") + "{}]},"} },
		"numbers as messages": func() shape {
			return shape{messages: filled(min(size, 3<<20), "7,"), want: "invalid_request"}
		},
		"words in a reply":  reply("a "),
		"digits in a reply": reply("1 "),
		"markup in a reply": reply("*a* "),
		"tiny choices": func() shape {
			return shape{answer: `{"choices":[` + tiny(`{"message":{}},`) + `{"message":{}}]}`}
		},
		"numbers in a call": func() shape {
			return shape{answer: gt.Completion(gt.Calls("add_note", `{"rows":[`+filled(min(size, 3<<20), "7,")+`0]}`))}
		},
	}
	for _, name := range []string{"numbers", "tiny objects", "wide letters", "markup", "system prompt"} {
		all[name+", then words"] = answered(all[name])
	}
	for _, name := range []string{"numbers", "tiny objects", "deep nesting"} {
		all[name+", read by a rule"] = func() shape {
			s := all[name]()
			s.policy = []string{"policy.yaml", "rules: {looked: {tool: issue_refund, after: {tool: get_order}}}"}
			if s.extra = 1 << 30; name == "deep nesting" {
				s.want = "block"
			}
			return s
		}
	}
	return all
}

func TestMemoryStaysWithinAMultipleOfTheCap(t *testing.T) {
	const requests, size, limit = 3, 5 << 20, 16 << 20
	for name, build := range shapes(size) {
		t.Run(name, func(t *testing.T) {
			s := build()
			g := serve(t, "--max-in-flight", strconv.Itoa(limit>>20), "--policy", gt.WriteFiles(t, t.TempDir(), s.policy...))
			// The model answers all at once.
			var arrived sync.WaitGroup
			arrived.Add(requests)
			verified := gt.Used("verify_identity", `{}`, `{"verified":true,"customer_id":"C1"}`)
			body := strings.Replace(gt.Body(slices.Concat(unverified, verified, s.history)), `"messages":[`, `"messages":[`+s.messages, 1)
			calls := make([]call, requests)
			for i := range calls {
				// Each has its own order and customer, or the ledger would stop all but one refund.
				own := strings.NewReplacer("A1", fmt.Sprint("A", i+2), "C1", fmt.Sprint("C", i+2))
				answer := gt.Raw(http.StatusOK, "application/json", own.Replace(cmp.Or(s.answer, gt.Completion(refund))))
				calls[i] = call{script: fmt.Sprint("together ", i), body: own.Replace(body)}
				g.model.script(calls[i].script, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					arrived.Done()
					arrived.Wait()
					answer.ServeHTTP(w, r)
				}))
			}
			before := g.peakMemory()

			got := g.burst(requests, calls...)
			grown := g.peakMemory() - before
			t.Logf("%d MB more, %.1f times the cap, in %v", grown>>20, float64(grown)/limit, got.slowest())
			require.Equal(t, counts{cmp.Or(s.want, "allow"): requests}, got.count(), "%.300s", got[0].Body)
			require.Less(t, grown, 12*limit+s.extra)
			g.requireRecovered()
		})
	}
}
