package jsonpath_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
)

const order = `{"subTotal":1,"grandTotal":2,"total":3,"data":{"id":"A"},"driver":{"id":"D"},
	"moves":[{"type":"Charge","amount":120},{"type":"Refund","amount":20,"state":"failed"},{"type":"refund","amount":30}]}`

func find(t *testing.T, written string, document, beside jsondoc.Value) string {
	t.Helper()
	path, err := jsonpath.Parse(written)
	require.NoError(t, err)
	var found []string
	var record *jsonpath.Match
	everywhere, _ := jsonpath.Parse("**.*")
	if beside.Exists() {
		everywhere.LeadsTo(jsonpath.Top(document), func(m *jsonpath.Match) bool { record = m; return m.Value == beside })
	}
	for _, match := range path.FindBeside(jsonpath.Top(document), record) {
		found = append(found, match.Written())
	}
	return strings.Join(found, " ")
}

func TestPaths(t *testing.T) {
	document, err := jsondoc.ParseString(order)
	require.NoError(t, err)
	for path, want := range map[string]string{
		".": order, "grand_total": "2", "nothing.here": "", "moves.1.amount": "20", "moves.*.amount": "120 20 30", "moves.amount": "",
		"total|*_total|!sub_total": "3 2", "data?.id": "A", "data?.total": "3", "**.id": "A D", "**|!driver.id": "A", "data.**": "A",
		"moves[type=refund].amount": "20 30", "moves[type=refund,state!=failed].amount": "30", "moves[state=*].amount": "20",
		"[total=3].data.id": "A", "[total=4].data.id": "", "data[].id": "A", "moves[].amount": "120 20 30", "**.[type=charge].amount": "120",
	} {
		assert.Equal(t, want, find(t, path, document, jsondoc.Value{}), path)
	}
	for last := range document.Get("moves").Items() {
		assert.Equal(t, last.Get("amount").Scalar(), find(t, "moves.*.amount", document, last), "beside one item")
	}
}

func TestWhatIsNoPath(t *testing.T) {
	for _, written := range []string{"", "a..b", "items[0].price", "a[b=c", "a||b", "a[=c]", "a]"} {
		_, err := jsonpath.Parse(written)
		assert.Error(t, err, written)
	}
}

func TestKeysInAnyStyleAndListsWithNoKeys(t *testing.T) {
	document, err := jsondoc.ParseString(`{"rows":[[1,2],[3,{}]],"mixed":[4,[{"_Order-ID ":"A"}]],"LINE1":"B"}`)
	require.NoError(t, err)
	for path, want := range map[string]string{
		"rows.*.0": "1 3", "rows.**": "1 2 3", "rows[0=3].0": "3", "rows[id!=*].0": "1 3", "rows.*.id?.0": "1 3", "rows.*[id=*]": "",
		"**.order_id": "A", "**.*_id": "A", "line_1": "B", "line*": "B", "*_1": "B", "*_2": "",
	} {
		assert.Equal(t, want, find(t, path, document, jsondoc.Value{}), path)
	}
}

func TestASearchTakesNoMemoryForWhatItPasses(t *testing.T) {
	document, err := jsondoc.ParseString(`{"rows":[` + strings.Repeat(`7,{"a":[1]},`, 10_000) + `{"id":"A"}]}`)
	require.NoError(t, err)
	for _, path := range []string{"**.id", "**.[].id", "rows.*.id"} {
		assert.Less(t, testing.AllocsPerRun(1, func() { assert.Equal(t, "A", find(t, path, document, jsondoc.Value{})) }), 1000.0, path)
	}
}
