package facts

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Any result can be read, as JSON that another parser takes too.
func FuzzResult(f *testing.F) {
	for _, seed := range []string{
		`{"verified":true}`, "```json\n[1]\n```", `Order details: {"total":1}`, "{\"a\":1}\n{\"a\":2}", "Error: not found",
		`{"isError":true,"content":[{"type":"text","text":"{\"a\":1}"}]}`, `{"statusCode":200,"body":"{\"a\":1}"}`,
		`Order(id='A1', total=Decimal('1.50'), state=<State.PAID: 'paid'>, items=[{'a': None}, (1, 2e3)])`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		result := parseResult(text, &profile.Result{}).result
		require.NotEqual(t, jsondoc.Absent, result.Kind())
		require.True(t, json.Valid(result.Raw()), "%s", result.Raw())
	})
}

// A dict as Python prints it reads as the same values in JSON would.
func FuzzPythonLiteral(f *testing.F) {
	f.Add("name", "O'Brien \\ \"é\"\n", int64(-12))
	f.Fuzz(func(t *testing.T, key, text string, number int64) {
		if key == "" || !utf8.ValidString(key) || !utf8.ValidString(text) {
			return
		}
		repr := func(s string) string {
			var escaped strings.Builder
			for _, r := range s {
				quoted := strconv.QuoteRune(r)
				escaped.WriteString(quoted[1 : len(quoted)-1])
			}
			return "'" + escaped.String() + "'"
		}
		literal := fmt.Sprintf("{%s: [%s, (%d, None), Item(note=%[2]s, paid=True)]}", repr(key), repr(text), number)
		want, err := json.Marshal(map[string]any{key: []any{text, []any{number, nil}, map[string]any{"note": text, "paid": true}}})
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(parseData(literal, profile.Pattern{}).Raw()), literal)
	})
}

// Arguments that pass give the rules the amount that a tool written in Go would get.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{"", "null", `{"amount":1.50}`, `{"amount":1,"Amount":2}`, `{"\u0061mount":1e400,"items":[{"k":1,"K":2}]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		args, malformed := parseArguments(turn.Call{Arguments: text})
		if malformed != "" || strings.TrimSpace(text) == "" {
			return
		}
		require.Equal(t, jsondoc.Object, args.Kind())
		var tool struct{ Amount json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(text), &tool))
		var seen []byte
		for name, value := range args.Members() {
			if strings.EqualFold(name, "amount") {
				require.Nil(t, seen, "two amounts")
				seen = value.Raw()
			}
		}
		require.Equal(t, string(tool.Amount), string(seen))
	})
}
