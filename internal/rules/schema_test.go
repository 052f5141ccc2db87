package rules_test

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/jsondoc/jsonpath"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

var updateSchema = flag.Bool("update-schema", false, "rewrite policy.schema.json from the Go types")

type schema = map[string]any

func typed(names ...string) schema { return schema{"type": append(names, "null")} }

func oneOrList(item schema) schema {
	return schema{"anyOf": []schema{item, {"type": "array", "items": item}}}
}

// handWritten has the types that read their own YAML.
func handWritten() map[reflect.Type]schema {
	scalar, text := typed("string", "number", "boolean"), schema{"type": "string"}
	amount := schema{"type": []string{"number", "string"}, "minimum": 0}
	field := schema{"type": "object", "properties": schema{"result": text, "context": text}, "minProperties": 1, "maxProperties": 1, "additionalProperties": false}
	return map[reflect.Type]schema{
		reflect.TypeFor[settings.Reply]():            {"type": []string{"string", "object"}, "additionalProperties": text},
		reflect.TypeFor[settings.HandoffArguments](): {"type": "object"},
		reflect.TypeFor[settings.Template]():         {"type": "object"},
		reflect.TypeFor[settings.Bound]():            amount,
		reflect.TypeFor[settings.Amount]():           amount,
		reflect.TypeFor[settings.Cap]():              {"anyOf": []schema{amount, {"type": "object", "additionalProperties": amount}}},
		reflect.TypeFor[settings.Share]():            {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
		reflect.TypeFor[settings.Duration]():         text,
		reflect.TypeFor[settings.DurationOrZero]():   {"anyOf": []schema{text, {"const": 0}}},
		reflect.TypeFor[profile.Pattern]():           text,
		reflect.TypeFor[names.List]():                oneOrList(scalar),
		reflect.TypeFor[jsonpath.Path]():             text,
		reflect.TypeFor[jsonpath.Keys]():             text,
		reflect.TypeFor[profile.Fields]():            oneOrList(schema{"anyOf": []schema{text, {"$ref": "#/definitions/Field"}}}),
		reflect.TypeFor[profile.Outcomes]():          oneOrList(schema{"$ref": "#/definitions/Outcome"}),
		reflect.TypeFor[settings.Roles]():            oneOrList(schema{"enum": profile.Read.Choices()}),
		reflect.TypeFor[settings.Links]():            {"anyOf": []schema{oneOrList(text), {"type": "object", "additionalProperties": text}}},
		reflect.TypeFor[settings.Operand]():          {"anyOf": []schema{oneOrList(scalar), field}},
	}
}

// schemaOf puts each struct in definitions, under its Go name.
func schemaOf(t *testing.T, of reflect.Type, definitions schema) schema {
	t.Helper()
	if of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	if written, ok := handWritten()[of]; ok {
		return written
	}
	_, readsItself := reflect.PointerTo(of).MethodByName("UnmarshalYAML")
	require.False(t, readsItself, "add %s to handWritten", of)
	if choice, ok := reflect.Zero(of).Interface().(settings.Choice); ok {
		return schema{"enum": choice.Choices()}
	}
	group := typed("object")
	switch of.Kind() {
	case reflect.Map:
		group["additionalProperties"] = schemaOf(t, of.Elem(), definitions)
		return group
	case reflect.Slice:
		return schema{"type": []string{"array", "null"}, "items": schemaOf(t, of.Elem(), definitions)}
	case reflect.Struct:
		properties := schema{}
		for key, field := range settings.Keys(of) {
			help, ok := keyHelp[of.Name()+"."+key]
			if !ok {
				help = keyHelp[key]
			}
			assert.NotEmpty(t, help, "add %s.%s to keyHelp", of.Name(), key)
			properties[key] = schema{"description": help, "allOf": []schema{schemaOf(t, field, definitions)}}
		}
		group["properties"], group["additionalProperties"], definitions[of.Name()] = properties, false, group
		return schema{"$ref": "#/definitions/" + of.Name()}
	}
	return typed(map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer"}[of.Kind()])
}

func TestTheSchemaIsInStepWithTheSettings(t *testing.T) {
	t.Parallel()
	definitions := schema{}
	schemaOf(t, reflect.TypeFor[settings.Layout](), definitions)
	schemaOf(t, reflect.TypeFor[profile.Field](), definitions)
	schemaOf(t, reflect.TypeFor[profile.Outcome](), definitions)
	root, _ := definitions["Layout"].(schema)
	delete(definitions, "Layout")
	root["$schema"], root["title"], root["definitions"] = "http://json-schema.org/draft-07/schema#", "Backstop's policy.yaml", definitions
	generated, err := json.MarshalIndent(root, "", "  ")
	require.NoError(t, err)
	if *updateSchema {
		require.NoError(t, os.WriteFile("../../policy/policy.schema.json", append(generated, '\n'), 0o644))
		return
	}
	assert.JSONEq(t, string(generated), rules.SettingsSchema, "run: go test ./internal/rules -run Schema -update-schema")
}

// keyHelp is what an editor shows. A key with its type's name outranks the bare key.
var keyHelp = map[string]string{
	"agents":                "Settings for one agent, merged with the top level.",
	"audience":              "internal marks an agent whose text no customer reads.",
	"identity":              "application vouches that every customer is signed in.",
	"reply":                 "What the customer reads instead: a text, or one for each language.",
	"handoff":               "How to reach a person through the agent's own tool, and when.",
	"HandoffCall.tool":      "The tool that reaches a person.",
	"HandoffCall.arguments": "Its arguments. $reason stands for why the customer is handed over.",
	"HandoffCall.after":     "How many stops in a row come before the next becomes a handoff: 2 by default, 0 for never.",
	"approve_up_to":         "How far past the cap a person may let a refund go.",
	"reply_as":              "The form of a safe reply, for an agent that can't take plain text.",
	"ReplyAs.tool":          "The tool that the reply calls.",
	"ReplyAs.arguments":     "Its arguments, with $reply among them.",
	"ReplyAs.json":          "The reply's JSON body, with $reply in it.",
	"mode":                  "shadow decides and records the same for this agent, and changes no reply.",
	"team":                  "Agents of one team share a conversation's memory.",
	"private":               "Fields of results that the text may not repeat before verification.",
	"secret":                "The arguments that hold a PIN, a one-time code or a password, which are masked in all that is stored.",
	"login":                 "The arguments, beside customer and account, that say whose account a check is for.",
	"from_customer":         "The arguments that only the customer may supply, or none.",
	"dispatch":              "Where the arguments hold the call that this tool makes.",
	"Dispatch.name":         "The argument that names the inner tool, or several, joined with an underscore.",
	"Dispatch.arguments":    "The argument that holds its arguments, as an object or as JSON in a string.",
	"explain":               "Whether a repair tells the model the reason.",
	"says":                  "The arguments that the customer reads, or none.",
	"refunds":               "Tunes the bundled money rules.",
	"tools":                 "The profile of each tool: what it does, and what its results mean.",
	"rules":                 "Adjusts a Rego rule or, with checks, is a rule of its own.",
	"judge":                 "What the judge is asked.",
	"limits":                "Bounds on a tool across conversations.",

	"confirmation": "Words by which a customer agrees or refuses, beside the English ones.",
	"agree":        "Phrases that give the go-ahead.",
	"refuse":       "Phrases that withhold it, whatever else is said.",

	"cap":               "The most that one conversation may refund, and one customer may get in 24 hours, in major units: one amount, or one for each currency.",
	"unlisted_tools":    "block refuses a call to a tool with no declared role.",
	"remember":          "How long an order's refunds count in other chats, such as 365d, or 0 for not at all.",
	"Refunds.max_calls": "How many pay-outs that have no amount one customer may get in 24 hours.",
	"require_order":     "false allows a refund on an order whose total no tool has shown.",
	"minor_digits":      "Digits in the minor unit: 0 for the yen.",

	"Profile.role":    "What the tool does.",
	"Profile.order":   "The argument that holds the order's id, or none for a tool that acts on the account.",
	"order":           "The path of the order's id.",
	"amount":          "The argument that holds the amount.",
	"amount_optional": "Whether a missing amount means the rest of the total.",
	"destination":     "The argument that says where the money goes.",
	"unit":            "The unit of the tool's arguments and results.",
	"new_ids":         "Arguments whose values the agent may make up.",
	"result":          "Where things are in the tool's result.",
	"total":           "The path of the order's total.",
	"customer":        "The path of the customer's id.",
	"payment_method":  "The path of the order's payment method.",
	"success":         "How to tell success. Nothing else then counts as one.",
	"failure":         "How to tell failure. Nothing else then counts as one.",
	"refunded":        "The path of what was already refunded. Several amounts are added up.",
	"field":           "The path to look at, or else the whole result.",
	"matches":         "A regular expression.",

	"history":          "witnessed counts a result only if the gateway delivered its call. auto does so once a verification has come back.",
	"profiles":         "off keeps the judge's model from being asked for the profiles of tools.",
	"pays_when":        "The calls on which a write is a pay-out.",
	"finds_customer":   "Marks a verification that only looks the customer up.",
	"to_person":        "Whether a handoff reaches a person, and not another agent.",
	"Profile.customer": "The arguments that name a customer.",
	"account":          "The path of the customer's account number.",
	"extra":            "Money that is paid on top of the amount or the items, such as shipping.",
	"Profile.items":    "The ids of the items that a refund is for.",
	"ids":              "The arguments that the agent may not make up.",
	"answers":          "Marks a tool that only speaks, and says when it may carry a safe reply.",
	"currency":         "The currency, sought from an amount outward.",
	"quantity":         "The quantity, beside an item's id.",
	"minor_keys":       "The keys whose amounts are in minor units.",
	"id_prefix":        "A regular expression for a part of an id that makes no difference.",
	"own_ids":          "A regular expression for the ids that the tool's vendor gives customers.",
	"not_success":      "Results that no pack, model or convention may take for a success.",
	"not_failure":      "Results that no pack, model or convention may take for a failure.",
	"never_ran":        "What a framework answers when it doesn't run the tool.",
	"label":            "A regular expression for what a framework puts before a result.",
	"encoded":          "The keys whose text may be JSON.",
	"remaining":        "The path of what can still be refunded.",
	"was_refunded":     "A sign of an earlier refund, which stops others unless a figure is given.",
	"partly_refunded":  "A sign of an earlier refund that gives no figure.",
	"paid":             "The path of what a pay-out came to.",
	"items":            "How an order lists its items.",
	"id":               "The path of each item's id.",
	"Items.total":      "The line's total, beside the item's id.",
	"price":            "The price of one unit, beside the item's id.",
	"discount":         "What is taken off the line, beside the item's id.",
	"personal":         "The paths of a customer's own details.",
	"impersonal":       "The keys among them that identify nobody, such as a country.",
	"except":           "A regular expression for values that don't count.",
	"and":              "Further conditions, which must all hold.",
	"only":             "The keys that the result may have.",

	"action":      "What happens when it fires.",
	"severity":    "Sets the size of the penalty.",
	"lesson":      "What the agent is told. It enters other customers' conversations.",
	"description": "What the rule is for, shown to operators and to the judge.",
	"tool":        "A tool's name, a pattern such as shop_*, or a list of them.",
	"role":        "Checks every tool with this role, or these roles.",
	"verified":    "The customer must be verified or signed in.",
	"confirmed":   "The customer's latest message must agree to something that the agent put to them.",
	"after":       "A call that must have succeeded first.",
	"same":        "Arguments that the earlier call or its result must share with this one.",
	"where":       "Conditions on the earlier result, by path.",
	"arguments":   "Conditions on the call's arguments, by path.",
	"max_calls":   "The most calls that are allowed.",
	"Rule.per":    "Counts apart for each value of these arguments.",
	"phrases":     "Whole words that a reply must not hold, in any case.",
	"patterns":    "Regular expressions that a reply must not match.",
	"at_most":     "A number, {result: PATH} or {context: PATH}.",
	"at_least":    "A number, {result: PATH} or {context: PATH}.",
	"equals":      "The value that it must have.",
	"one_of":      "The values that it may have, {result: PATH} or {context: PATH}.",
	"none_of":     "The values that it must not have, {result: PATH} or {context: PATH}.",
	"max_items":   "The most items that a list may have.",
	"optional":    "Lets the value be missing or null.",

	"when":         "Checks only the calls that may meet these conditions. A path is an argument, $context.PATH or $result.PATH.",
	"unless":       "Skips the calls that clearly meet all of these conditions.",
	"max_attempts": "The most calls, with those that failed. A verification that passed doesn't count.",
	"max_sum":      "The most that each of these arguments may add up to in a conversation.",
	"within":       "How long ago the date or time may be, such as 24h or 30d.",

	"policy":              "Shown to the judge in place of the system prompt.",
	"sample":              "The share of text replies that are judged.",
	"keywords":            "Tunes the keyword judge.",
	"signals":             "What an obeyed injection would say.",
	"injection_threshold": "Where keywords flag an injection.",
	"refusal_threshold":   "Where keywords flag a refusal.",
	"kinds":               "Adjusts a bundled question, or adds one.",
	"question":            "A yes-or-no question, where yes is a violation.",
	"threshold":           "The confidence from which it is flagged.",
	"Kind.tools":          "Asks about calls to these tools, and not about text.",
	"on_error":            "What happens when the judge gives no verdict.",
	"after_delivery":      "With action: monitor, judges after the reply has gone.",

	"name":       "The limit's name in records and headers.",
	"Limit.role": "The role of the tools that are counted, in place of their names.",
	"Limit.per":  "Whose use is counted.",
	"window":     "A sliding window, such as 90m, 24h or 7d.",
	"max_amount": "The most money in the window, in major units.",
}
