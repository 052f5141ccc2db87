package guard_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/testkit"
	"github.com/backstop-gateway/backstop/internal/testkit/workload"
	"github.com/backstop-gateway/backstop/internal/turn"
	"github.com/backstop-gateway/backstop/internal/wire"
	"github.com/backstop-gateway/backstop/internal/wire/chat"
	"github.com/backstop-gateway/backstop/internal/wire/sse"
)

// BenchmarkCheck is all of a completion's work but its HTTP: parsing, facts and rules.
func BenchmarkCheck(b *testing.B) {
	for _, c := range []struct {
		name          string
		orders, rules int
		streamed      bool
	}{
		{"refund", 6, 0, false},
		{"refund, 10x history", 60, 0, false},
		{"refund, 100 more rules", 6, 100, false},
		{"text", 6, 0, true},
		{"text, 10x history", 60, 0, true},
	} {
		b.Run(c.name, func(b *testing.B) {
			var files []string
			for i := range c.rules {
				files = append(files, fmt.Sprint(i, ".rego"), fmt.Sprintf("package backstop.rules.r%d\ndeny if input.call.args.amount > %d", i, 1000+i))
			}
			loaded, err := rules.Load(testkit.WriteFiles(b, b.TempDir(), files...))
			require.NoError(b, err)
			api, checker := chat.New(), guard.New(nil, nil)
			turns := workload.Chat(1, c.orders)
			asked, said := turns[len(turns)-2], turns[len(turns)-1]
			body, refund, stream := asked.Request("", c.streamed), asked.Completion(), bytes.Join(said.Events(), nil)

			b.ReportAllocs()
			for b.Loop() {
				request, err := api.ReadRequest(body)
				require.NoError(b, err)
				var completion wire.Completion
				if !c.streamed {
					completion, err = request.ReadCompletion(refund)
				} else {
					completion, err = readStream(request.NewStream(), stream)
				}
				require.NoError(b, err)
				t := &turn.Turn{Prompt: request.Summary().Prompt, Outputs: completion.Content().Outputs}
				if decision := checker.Decide(b.Context(), guard.Case{Policy: loaded.For(""), Turn: t}); decision.Verdict != guard.Allow {
					b.Fatal(decision.Violations, decision.Faults)
				}
			}
		})
	}
}

func readStream(stream wire.Stream, body []byte) (wire.Completion, error) {
	for events := sse.NewReader(bytes.NewReader(body)); ; {
		event, err := events.Next()
		if err != nil {
			return stream.Finish()
		}
		if _, err := stream.Add(event); err != nil {
			return nil, err
		}
	}
}
