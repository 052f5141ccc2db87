package jsondoc_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

func parse(t *testing.T, text string) jsondoc.Value {
	t.Helper()
	value, err := jsondoc.Parse([]byte(text))
	require.NoError(t, err)
	return value
}

func TestAmbiguousOrBrokenTextIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                         "no JSON value",
		`{"a":`:                    "ends too early",
		`{"a":1,}`:                 "invalid JSON at byte",
		`{} {}`:                    "unexpected text after",
		`{"a":{"b":1,"\u0062":2}}`: `a key is repeated: "b"`,
		strings.Repeat("[", 201) + strings.Repeat("]", 201): "more than 200 levels",
	} {
		_, err := jsondoc.Parse([]byte(text))
		require.ErrorContains(t, err, want, text)
	}
	parse(t, strings.Repeat("[", 200)+strings.Repeat("]", 200))
}

func TestAMisreadingNamesItsPath(t *testing.T) {
	root := parse(t, `{"messages":[{"role":"user"},{"role":7}]}`)
	for message := range root.Get("messages").Items() {
		message.Get("role").Text()
	}
	require.EqualError(t, root.Err(), "messages[1].role must be a string, not a number")

	root = parse(t, `{"stream":false,"ſtream":true}`)
	root.Get("stream")
	require.EqualError(t, root.Err(), `ſtream differs from "stream" only in case`)
}

func TestWithKeepsOtherValuesByteForByte(t *testing.T) {
	root := parse(t, `{"seed": 9007199254740993, "a": [1.0, "\u00e9"], "gone": 1}`)
	assert.Equal(t, `{"seed":9007199254740993,"a":[1.0, "\u00e9"],"new":"x"}`, string(root.With(jsondoc.Set("gone", nil), jsondoc.SetText("new", "x")))) //nolint:testifylint // the bytes matter
}

func TestASkippedMemberIsStillChecked(t *testing.T) {
	skip := jsondoc.Skip{Name: "tools", Known: `[{"a":1}]`}
	for text, tools := range map[string]string{
		`{"tools":[{"a":1}],"n":1}`:         `[{"a":1}]`,
		`{"tools": [{"a":1},{}] , "n":1}`:   `[{"a":1},{}]`,
		`{"n":1,"t\u006fols":[{"a":1}]}`:    `[{"a":1}]`,
		`{"x":{"tools":1},"tools":2,"n":1}`: `2`,
	} {
		root, err := skip.Parse([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, tools, string(root.Get("tools").Raw()))
		assert.Equal(t, 1, root.Get("n").Int())
	}
	for _, text := range []string{`{"tools":[{"a":1}]]}`, `{"tools":[{"a":1,"a":2}]}`, `{"tools":[{"a":1}],"tools":[{"a":1}]}`, `{"tools":[{"a":1}]`} {
		_, err := skip.Parse([]byte(text))
		require.Error(t, err, text)
	}
}

// FuzzParse holds the scanner to jsontext's decoder: the same texts pass, and give the same tokens.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,{"b":null}],"c":"\ud83d"}`, `[,1]`, `[1,]`, `{"a"::1}`, `{"a" 1}`, `{1:1}`, `{"":1,"":2}`, ` 1 `, `[1}`, "\x00", "1\x00",
		`[-0.5e+10,0,1E2,true,false]`, `01`, `-`, `1.`, `1e`, `.5`, `tru`, `nulll`, "\ufeff1", "[\f]",
		`"eight or more bytes \" \\ \/ \b\f\n\r\t and more"`, `"\u00e9\u00"`, `"\x"`, `"\`, "\"eight bytes\x1f or more\"", "\"café \xa2\xdc\x9f ok\"",
		`{"a":1,"\u0061":2}`, "{\"\xff\":1,\"\xfe\":2}", `{"\ud83d":1,"\ufffd":2}`, `{"abcde":1,"axcye":2,"abcde":3}`, `{"abcde":1,"axcye":2}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		lenient := jsontext.AllowInvalidUTF8(true)
		value, err := jsondoc.Parse(text)
		if errors.Is(err, jsondoc.ErrTooDeep) {
			return
		}
		require.Equal(t, jsontext.Value(text).IsValid(lenient), err == nil, err)
		_, skipping := jsondoc.Skip{Name: "a", Known: `[1,{"b":null}]`}.Parse(text)
		require.Equal(t, err, skipping)
		if err == nil {
			requireTokens(t, jsontext.NewDecoder(bytes.NewReader(text), lenient), value)
		}
	})
}

func requireTokens(t *testing.T, want *jsontext.Decoder, got jsondoc.Value) {
	next := func() string {
		token, err := want.ReadToken()
		require.NoError(t, err)
		return token.String()
	}
	switch got.Kind() {
	case jsondoc.String:
		require.Equal(t, next(), got.Text())
	case jsondoc.Array, jsondoc.Object:
		require.Equal(t, next(), string(got.Raw()[:1]))
		for child := range got.Children() {
			if got.Kind() == jsondoc.Object {
				require.Equal(t, next(), child.Name())
			}
			requireTokens(t, want, child)
		}
		require.Equal(t, next(), string(got.Raw()[len(got.Raw())-1:]))
	default:
		require.Equal(t, next(), string(got.Raw()))
	}
}

func TestAValueEndsWhereItsTextDoes(t *testing.T) {
	root := parse(t, " {\n\"a\" : [ 1 , [ ] , \" \" \t] ,\r\"\\u0062\" : { \"\" : null } , \"c\":true } ")
	assert.Equal(t, [][]byte{[]byte("1"), []byte("[ ]"), []byte(`" "`)}, root.Get("a").RawItems())
	assert.Equal(t, "null", string(root.Get("b").Get("").Raw()))
	assert.Equal(t, "true", string(root.Get("c").Raw()))
	assert.False(t, root.Get(`a" : [ 1 , [ ] , `).Exists())
}

func TestObjectsAreCountedOutsideStrings(t *testing.T) {
	assert.Equal(t, 3, jsondoc.CountObjects([]byte(`[{"a":"{}\"{}\\"},{"{":{}}]`)))
}
