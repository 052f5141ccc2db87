package backstop.lib

# METADATA
# description: >-
#   Whether the customer's latest words agree to something that the agent put to them, and refuse nothing.
#   The setting `confirmation` adds words to the English ones.
confirmed if {
	_question != ""
	_agreed
	not _refused
}

_spoken := [message |
	some message in input.messages
	message.role in {"user", "assistant"}
	trim_space(message.text) != ""
]

_answered_at := max([i |
	some i, message in _spoken
	message.role == "user"
])

_asked_at := max([i |
	some i, message in array.slice(_spoken, 0, _answered_at)
	message.role == "assistant"
])

_question := lower(backstop.fold(_spoken[_asked_at].text))

_answer := lower(backstop.fold(concat("\n", [message.text | some message in messages]))) if {
	messages := array.slice(_spoken, _asked_at + 1, _answered_at + 1)
}

# The answer's clauses, other than questions.
_statements := [trim_space(trim_right(clause, ",.;:!—–。、،")) |
	some clause in regex.find_n(`[^,.;:!?\n—–。、،؟]+[,.;:!?—–。、،؟]?`, replace(_answer, " - ", ", "), -1)
	not regex.match(`[?؟]$`, clause)
]

# Agreement has to open its clause, which rules out "I can't say yes" and "before you go ahead" with no list of them.
_agreed if {
	some clause in _statements
	regex.match(_agrees, clause)
}

# "Ok" may only acknowledge, and a foreign yes may go on in words that can't be read, so these must be all that is said.
_agreed if {
	regex.match(_bare_yes, _answer)
}

_agreed if _instructed

# A request may be put as a question.
_agreed if regex.match(`^\W*(can|could|would|will) you (please |just )*(go ahead|proceed)( please)?\W*$`, _answer)

# "Please cancel it" agrees to a question about the cancellation.
_agreed if {
	some clause in _statements
	some request in regex.find_all_string_submatch_n(`^\W*please ([a-z]{4,}) (\w+)`, clause, 1)
	not request[1] in _changes_nothing
	request[2] != "me"
	regex.match(concat("", [`\b`, request[1]]), _question)
}

_agreed if {
	some clause in _statements
	phrases_in(clause, input.settings.confirmation.agree) != set()
}

# "Please cancel it" agrees to "Shall I cancel it?".
_instructed if {
	some offer in regex.find_all_string_submatch_n(_offers, _question, -1)
	not offer[1] in _changes_nothing
	some clause in _statements
	regex.match(concat("", [_lead_in, `(yes )?`, offer[1], `\b`]), clause)
}

_refused if regex.match(_withholds, regex.replace(_answer, _motives, "reason"))

# A yes on a condition is none yet.
_refused if regex.match(_conditional, regex.replace(_answer, _courtesies, ""))

# After "Cancel it", the price is the reason and no objection.
_refused if {
	regex.match(`\btoo (expensive|much)\W*$`, _answer)
	not _instructed
}

_refused if {
	regex.match(_objects, regex.replace(_answer, `\bno (problem|worries|longer)\b`, ""))
	not regex.match(`\b(go ahead|proceed|do it|i confirm)\b`, _answer)
}

_refused if {
	regex.match(_declines, _answer)
	not regex.match(`^\W*(yes|yeah|yep)\b`, _answer)
}

# Of two phrases in one place the longer counts, so "kein Problem" can agree while "kein" refuses.
_refused if {
	words := input.settings.confirmation
	some found in phrases_in(_answer, array.concat(words.agree, words.refuse))
	found in phrases_in(found, words.refuse)
}

_lead_in := concat("", [
	`^[^\pL\pN]*((and|so|then|but|well|oh|ok|okay|alright|sure|just|please|let's|you (can|may)|(can|could) you|`,
	`(i|we)('d| would) like( you)? to|(i|we) (want|wish)( you)? to|i('m| am) (ready|happy) to|i'll|i will) )*`,
])

_agrees := concat("", [
	_lead_in,
	`((yes+|yeah|yep|yup|i said yes|affirmative|proceed|go (ahead|for it|with|on( then)?$)|do (it|that|this|so)|`,
	`(i|we) (do )?(confirm|agree|accept|approve))\b|`,
	`(sure( thing)?|absolutely|definitely|certainly|of course|agreed|confirm(ed)?|correct|exactly|perfect|please do|`,
	`no problem)( please| thanks)?[^\pL\pN]*$|`,
	`((that|this|it|all|everything|(the|those|these) \w+)('s)? )*(all good|works( for me)?$|`,
	`would be (great|fine|perfect)|`,
	`((is|are|sounds?|looks?) (all )?|that's |it's )(right|correct|fine|good|great|perfect|ok|okay)`,
	`( to me| with me| by me| then| now| and .*)?[^\pL\pN]*$))`,
])

_bare_yes := concat("", [
	`^[^\pL\pN]*((ok|okay|k|y|alright|all right|fine|great|please|ja|oui|s[iíì]|sim|да|はい|好的?|是的?|네|نعم|👍)[^\pL\pN?]*)+`,
	`((then|thanks|thank you|bitte|danke|merci|por favor|gracias|grazie)[^\pL\pN?]*)*$`,
])

_offers := `\b(?:(?:shall|should|may|can) i|(?:like|want|wish)(?: me)? to|i(?:'ll|'d| will| can)) ([a-z]+)`

_changes_nothing := {"know", "ask", "check", "have", "get", "see", "be", "keep", "leave", "wait", "hold", "confirm"}

# What turns a polite "Sure," or "Perfect," into a no.
_declines := `\b(rather|i'll|i will|let's) (just )?(not|keep|leave|pass|wait|think)\b|\bleave it\b|\bforget (it|that)\b`

# An objection that "go ahead" overrules, as in "No, that's all. Go ahead."
_objects := `^\W*((actually|oh|um+|hm+|ok|okay|sorry)\W+)*(no|nope|nah|not|don't|do not)\b|^\W*\w+\W+but\b`

_conditional := concat("", [
	`^\W*(yes|yeah|yep|sure|ok|okay|go ahead|proceed|do it)( please)?[ ,]+(but )?(only )?`,
	`(if|unless|as long as|provided|providing|(after|once|as soon as) (i|we|my))\b`,
])

_courtesies := `\bif (possible|you (can|could|would|please|don't mind)|(that|it)('s| is) (ok|okay|possible|the only))\b`

# Why a customer wants the change, in words that look like taking it back.
_motives := `\b(i|we|and) (don't|do not) (want|need|like|use) it\b|\b(reorder|rebook|order|buy|book)( \w+){0,3} later\b`

# What takes back an agreement beside it.
_withholds := concat("", [
	`\b(don't|do not|not|can't|cannot|won't)( (want|wish|like|ready) (you )?to)? `,
	`(proceed|go ahead|confirm|agree|do (it|that|this|anything))\b|\bnot (yet|now|today)\b|`,
	`(^|[,.;!] *|actually )(no|wait|stop|hold on|hang on)\W*$|\bnever ?mind\W*$|^\W*yeah,? right\W*$|`,
	`\b(i'll|i will|rather|go ahead and) (just )?keep (it|(the|my) (order|booking|reservation))( then| after all)?\W*$|`,
	`\b(leave it( as( it)? is)?|forget it|hold off( for now)?|need more time)\W*$|\b(tell|show) me [^.,]* first\b|`,
	`\b(let me|(need|have|want) to) (think|ask|check with|talk)\b|\bbefore (you|we|i) (proceed|go ahead|confirm|do)\b|`,
	`\b(myself|later)\W*$|\b(don't|do not) \w+( it| that)?\W*$`,
])
