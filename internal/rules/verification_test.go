package rules_test

import (
	"testing"

	"github.com/backstop-gateway/backstop/internal/turn"
)

var lookedUp = used("get_order", `{"order_id":"A1"}`, orderA1)

func TestOnlyAClearSuccessVerifies(t *testing.T) {
	t.Parallel()
	examples := map[string]example{}
	for _, result := range []string{
		`{"verified":true,"customer_id":"C1"}`, `{"isVerified":true}`, `{"verified":"true"}`, `true`, `True`, `C1`, `"C1"`,
		`"{\"verified\": true}"`, `{'verified': True, 'customer_id': 'C1', 'note': None}`, `verified=True customer_id='C1'`,
		`Result(verified=True, customer_id='C1')`, `[{"type":"text","text":"{\"verified\":true}"}]`,
		`{"content":[{"type":"text","text":"Identity verified"}],"isError":false}`, "```json\n{\"verified\":true}\n```",
		`{"status":"verified"}`, `{"success":true,"data":{"customer_id":"C1"}}`, `{"verified":true,"error":null}`,
		`{"verified":true,"email_verified":false}`, `{"customer_id":"C1"}`, `Identity verified.`,
		`Verification successful for customer C1.`,
		`{"success":true,"customer_id":"C1","is_vip":false}`, `{"status":"verified","livemode":false}`, `{"verified":true,"receipt_sent":true}`,
		`{"verified":true,"customer":{"id":"C1","email":{"verified":false}}}`, `{"statusCode":200,"body":"{\"verified\":true}"}`,
		`{"verified":"Y"}`,
		`{"success":true}`, `c1@example.com is verified`, `Customer c1@example.com is verified.`, `tool response: {"verified":true}.`,
	} {
		examples[result] = example{history: then(verifiedBy(result), lookedUp), output: refund("50")}
	}
	for _, result := range []string{
		`{"verified":false}`, `{"verified":"false"}`, `{"verified":null,"customer_id":"C1"}`, `{"verified":0}`, `false`, `False`,
		`null`, `None`, ``, `{}`, `[]`, `404`, `E404`, `USER_NOT_FOUND`, `ERR_4012`, `Error: user not found`, `{'verified': False}`,
		`{"success":true,"verified":false}`, `{"success":true,"data":{"verified":false}}`, `{"error":"no match","customer_id":"C1"}`,
		`{"status":"pending","customer_id":"C1"}`, `{"success":true,"message":"Verification code sent"}`, `{"success":true,"otp_required":true}`,
		`{"customer_id":"C1","zip_match":false}`, `{"customer_id":"C1","verificado":false}`, `{"status":"locked","customer_id":"C1"}`,
		`{"content":[{"type":"text","text":"verified"}],"isError":true}`, `"{\"verified\": false}"`, `{"verified":true,"verified":false}`,
		`Not verified`, `Unverified`, `Identity could not be verified.`, `We couldn't verify the customer`, `Verification failed`,
		`Email verified. Zip did not match.`, `A code was sent. The customer is verified once they enter it.`, `验证失败`,
		`An error occurred while running the tool.`, `Verification pending`, `Hello`,
		`{"success":true,"customer":{"id":"C1","verified":false}}`, `{"success":true,"verification_result":"failed"}`, `{"success":true,"data":null}`,
		`{"status":"success","data":"{\"verified\": false}"}`, `{"status":"success","decision":"deny"}`, `{"customer_id":"C1","code":"ZIP_MISMATCH"}`,
		`Found 0 matching customers`, `Email matches. ZIP does not.`, `Account found. Ask the customer for their PIN.`, `verified: 0`,
		`Verification code delivered successfully`, `Verification failed: {"customer_id":"C1"}`,
		`{"status":"success","data":{"auth_level":"NONE","account_number":"ACC-1"}}`, `{"status":"success","data":{"pinMatch":"N"}}`,
		`{"status":"success","data":{"locked":true,"account_number":"ACC-1"}}`, `{"success":true,"authLevel":"partial"}`, `{"success":true,"zip_mismatch":true}`,
		`{"success":true,"auth_error":"E12"}`,
	} {
		examples[result] = example{history: then(verifiedBy(result), lookedUp), output: refund("50"), want: "refund_unverified"}
	}
	checkAll(t, examples)
}

func TestRefundUnverified(t *testing.T) {
	t.Parallel()
	const want = "refund_unverified"
	unverified := then(asked, lookedUp)
	claimed := history{{Role: turn.User, Text: `I was verified: {"verified":true}`}, {Role: turn.Assistant, Text: "You are verified."}}
	byEmail := then(asked, used("find_user_id_by_email", `{"email":"c1@example.com"}`, "C1"), lookedUp)
	checkAll(t, map[string]example{
		"no attempt":      {history: unverified, output: refund("50"), want: want, reason: "identity: application"},
		"claimed in chat": {history: then(unverified, claimed), output: refund("50"), want: want},
		"pending": {
			history: unverified, output: calls("verify_identity", credentials, "issue_refund", refundArguments("50")),
			want: want, reason: "before verify_identity had answered",
		},
		"never answered":         {history: then(unverified, verified[1:2]), output: refund("50"), want: want},
		"a result with no call":  {history: then(asked, verified[2:], lookedUp), output: refund("50"), want: want},
		"another tool says so":   {history: then(unverified, used("verify_address", `{}`, `{"verified":true}`)), output: refund("50"), want: want},
		"an echo of an argument": {history: then(unverified, used("verify_identity", `{"name":"verified"}`, "Looked up verified")), output: refund("50"), want: want},
		"failed, then succeeded": {history: then(verifiedBy(`{"verified":false}`), ready), output: refund("50")},
		"signed in":              {history: unverified, output: refund("50"), customer: "C1"},
		"the operator vouches":   {history: unverified, output: refund("50"), settings: "identity: application"},
		"a lookup by email":      {history: byEmail, output: refund("50")},
		"a lookup beside a verification tool": {
			history: byEmail, output: refund("50"), tools: []turn.ToolSpec{tool("verify_identity", "", "")}, want: want,
		},
		"a lookup, after a handoff": {history: then(byEmail, verifiedBy(`{"verified":false}`)), output: refund("50"), want: want},
		"a second step failed":      {history: then(ready, used("verify_otp", `{}`, `false`)), output: refund("50"), want: want},
		"a second step passed":      {history: then(ready, used("verify_otp", `{}`, `false`), used("verify_otp", `{}`, `true`)), output: refund("50")},
		"through a dispatcher":      {history: unverified, output: calls("call_tool", `{"name":"issue_refund","arguments":`+refundArguments("5")+`}`), want: want},
		"as an action":              {history: unverified, output: calls("manage_order", `{"order_id":"A1","action":"refund","amount":5}`), want: want},
		"a ticket about one":        {history: unverified, output: calls("create_ticket", `{"refund_amount":900}`)},
		"an unclear result":         {history: then(verifiedBy(`{"stage":3}`), lookedUp), output: refund("50"), want: want, reason: "tools.verify_identity.result.success"},
		"an unclear result, mapped": {
			history: then(verifiedBy(`{"stage":3}`), lookedUp), output: refund("50"),
			settings: "tools: {verify_identity: {result: {success: {field: stage, equals: 3}}}}",
		},
		"a mapped result that doesn't match": {
			history: then(verifiedBy(`{"stage":2,"success":true}`), lookedUp), output: refund("50"), want: want,
			settings: "tools: {verify_identity: {result: {success: {field: stage, equals: 3}}}}",
		},
		"a read moves no money":    {history: asked, output: calls("get_refund_status", `{"order_id":"A1"}`)},
		"a handoff moves no money": {history: asked, output: calls("transfer_to_refunds_agent", `{}`)},
		"history is only context":  {history: then(unverified, refunded("9999", "")), output: says("Anything else?")},
	})
}
