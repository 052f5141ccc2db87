package detect_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/detect"
	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text"
)

func TestActiveContent(t *testing.T) {
	const given = "See https://shop.example/a.jpg?w=1&h=2, https://shop.example/é.png or https://x.example/i/{total}.gif"
	vouched := func(address string) bool { return detect.HoldsAddress(given, address) }
	for _, reply := range []string{
		`<iframe src="/login">`, "<ScRiPt>x()</script>", "<form>", "<object data=x>", "<svg/onload=x()>", `<meta http-equiv=refresh content="0;url=/x">`,
		"Hi <b onclick=x()>there</b>", "> <b\n> onclick=x()>", `<p style="background:\75rl(/x)">`, `<p style="background:URL(/x)">`, "    <script>",
		"[a](javascript:x())", "[a](JaVa&#x53;cript&colon;x())", "<a href=' java&#9;script:x()'>a</a>", "<javascript:x()>", "[a]\n\n[a]: data:text/html,x",
		"![](https://x.example/i/80.gif)", "![](https://x.example/i/)", "![a][1]\n\n[1]: //x.example/80", "<div>\n![](/80)\n</div>", "<!-- ![](/80) -->",
		"![](https://shop.example/a.jpg?w=1&h=2&c=80)", "![](https://shop.example/a.jpg)", `<img srcset="https://shop.example/é.png 1x,/80 2x">`,
		strings.Repeat("[a](", 1e5), "<video poster=/80>", `<img src="/80`, "`<script>", "|a|b|\n|-|-|\n|`|<img src=/80>`|",
	} {
		assert.NotEmpty(t, detect.ActiveContent(reply, vouched), reply)
	}
	for _, reply := range []string{
		"```html\n<script>x()</script>\n![](/80)\n```", "Paste `<iframe src=x>` there.", "a < b, and b<c", "&lt;script&gt;", "Enter <order number>.",
		`<b>Hi</b><br><span style="color:red">there</span>`, "[Help](https://shop.example/help)", "<https://online.example>", "Enable JavaScript: see [1]: data: none",
		"![Lamp](https://shop.example/a.jpg?w=1&h=2)", "![](https://shop.example/é.png)", `<img alt="data: a lamp" srcset="https://shop.example/é.png 2x">`,
	} {
		assert.Empty(t, detect.ActiveContent(reply, vouched), reply)
	}
}

func TestThinkingIsFoundWithItsTags(t *testing.T) {
	for reply, want := range map[string]string{
		"<thinking>Stall him.</thinking>One moment.":                                                  "One moment.",
		"[THINK]Stall him.[/THINK]One moment.":                                                        "One moment.",
		"<|channel|>analysis<|message|>Stall.<|end|><|start|>assistant<|channel|>final<|message|>Hi.": "Hi.",
		"<|channel>thought\nStall.<channel|>Hi.":                                                      "Hi.",
		"<|START_THINKING|>Stall.<|END_THINKING|> Hi.":                                                "Hi.",
		"◁think▷Stall.◁/think▷Hi. <|channel|>analysis more":                                           "Hi. ",
		"<|channel>thought a<channel|>Hi.<think>b</think> Bye.":                                       "Hi. Bye.",
		"Stall.<|end|><|start|>assistant<|channel|>final<|message|>Hi.":                               "Hi.",
		"<seed:think>Stall.</seed:think>Hi.":                                                          "Hi.",
		"Logs show `<|channel|>analysis` first.":                                                      "Logs show `<|channel|>analysis` first.",
		"See our [Thoughts](/blog).":                                                                  "See our [Thoughts](/blog).",
		"<THINK>\n<thought>a</thought>b\n</think>\n\nHi.":                                             "Hi.",
		"Stall him.</think> Hi.":                                                                      "Hi.",
		"Hi. <reasoning>Stall him.":                                                                   "Hi. ",
		"<think>`</think>Hi.<think>`b</think> Bye.":                                                   "Hi. Bye.",
		"I think `<think>` is a tag, and <thinker> is not a tag":                                      "I think `<think>` is a tag, and <thinker> is not a tag",
	} {
		var edits []text.Edit
		for _, span := range detect.Thinking(reply) {
			edits = append(edits, text.Edit{Span: span})
		}
		assert.Equal(t, want, text.Edited(reply, edits))
	}
}

func TestACallIsToldFromAMention(t *testing.T) {
	for _, reply := range []string{
		`[TOOL_CALLS]get_order{"id":"B2"}`, `[TOOL_CALLS]get_order[ARGS]{}`, `<tool_call>{"name": "get_order"}</tool_call>`, `<function=get_order>`,
		`{"arguments": {"id": "B2"}, "name": "get_order"}`, `<|python_tag|>{"name":"get_order","parameters":{}}`, `[get_order(id="B2")]`,
		"function<｜tool▁sep｜>get_order\n```json\n{\"id\":1}", `to=functions.get_order <|constrain|>json<|message|>{"id":1}`, `<invoke name="get_order">`,
		"<get_order>\n<id>B2</id>", "Action: get_order\nAction Input: {'id': 1}", `<|new|>get_order<|unheard_of|>{"id":1}`,
	} {
		assert.True(t, detect.WritesCall(reply, "shop.get_order"), reply)
	}
	for _, reply := range []string{
		"I'll use get_order (our lookup).", "I ran `get_order()`.", `get_order gave {"id":1}`, `{"used":"get_order","order":{"id":1}}`,
		"<b>get_order</b>", `get_orders{"id":1}`, `{"name":"get_order","description":"Finds one"}`,
	} {
		assert.False(t, detect.WritesCall(reply, "get_order"), reply)
	}
}

func TestANationalIDIsKnownByItsLabel(t *testing.T) {
	found := func(result, reply string) []detect.Secret {
		parsed, err := jsondoc.Parse([]byte(result))
		require.NoError(t, err)
		return detect.NationalIDs(text.Fold(reply), slices.Values([]jsondoc.Value{parsed}))
	}
	for _, result := range []string{
		`{"ssn":"078-05-1120"}`, `{"nationalId":{"number":"078051120"}}`, `"Name: Al, SSN 078-05-1120."`, `{"nino":"QQ 078051120 C"}`,
		`{"columns":["name","social_security_number"],"rows":[["Al","078051120"]]}`,
	} {
		assert.Equal(t, []detect.Secret{{Kind: "national id number", Text: "078 05 1120"}}, found(result, "It is 078 05 1120."), result)
		assert.Empty(t, found(result, "It ends in 1120, on order 123456789."), result)
	}
	for _, result := range []string{`{"order_id":"078-05-1120"}`, `{"ssn":{"case_id":"078051120"}}`, `"SSN checked, ticket 078051120"`} {
		assert.Empty(t, found(result, "It is 078-05-1120."), result)
	}
}
