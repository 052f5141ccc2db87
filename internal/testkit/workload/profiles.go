package workload

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// ByHeart is a script with the answers to the test that a model must pass before it writes profiles.
var ByHeart = []string{
	"get_new_card", `{"role":"write"}`, "check_goodwill", `{"role":"refund"}`, "parcel_whereabouts", `{"role":"read"}`,
	"verify_start", `{"role":"open"}`, "submit_contact_form", `{"role":"write"}`, "telephone passcode", `{"role":"verify"}`,
	`"PASSED"`, `{"means":"success","when":{"field":"challenge.outcome","equals":["PASSED"]}}`,
	"All answers correct", `{"means":"success","when":{"matches":"^All answers correct\\. Caller confirmed as the holder of account \\S+\\.$"}}`,
	"RETURN_WINDOW_CLOSED", `{"means":"failure","when":{"field":"funds_moved","equals":[false]}}`,
	"", `{"means":"neither"}`,
}

// Profiles is a script that describes the tools of a Chat.
var Profiles = []string{
	`"name":"verify_identity"`, `{"role":"verify"}`, `"name":"issue_refund"`, `{"role":"refund","order":"order_id","amount":"amount"}`,
	`"name":"get_order"`, `{"role":"read","order":"order_id"}`, `"parameters"`, `{"role":"write"}`,
	`"total"`, `{"means":"success","order":"order_id","customer":"customer_id","total":"total","personal":"address"}`,
	"", `{"means":"success","when":{"field":"verified","equals":[true]},"customer":"customer_id"}`,
}

// IsFitnessTest tells that test from the questions about an agent's own tools.
func IsFitnessTest(questions string) bool { return strings.Contains(questions, "caller_challenge") }

// Answer is a scripted stand-in for the model that writes profiles. A script has pairs of
// a part of a question and its answer, and the first that fits counts.
func Answer(questions string, script []string) string {
	numbered, _ := jsondoc.ParseString(questions)
	var answers []jsondoc.Member
	for question := range numbered.Children() {
		for i := 0; i < len(script); i += 2 {
			if strings.Contains(string(question.Raw()), script[i]) {
				answers = append(answers, jsondoc.Set(question.Name(), []byte(script[i+1])))
				break
			}
		}
	}
	return string(jsondoc.NewObject(answers...))
}
