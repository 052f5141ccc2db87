package recording

import (
	"cmp"
	"errors"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/turn"
)

// heldRows keeps one copy of each text, as every row repeats those before it.
type heldRows struct {
	rows  []*row
	texts map[string]string
	// firstSkipped is the first span with no conversation in it, with the error to give if all are like it.
	firstSkipped Entry
}

func (h *heldRows) add(entry Entry, spans []span) {
	for i, s := range spans {
		place := Entry{File: entry.File, Line: entry.Line, Item: entry.Item}
		if len(spans) > 1 && place.Item == 0 {
			place.Item = i + 1
		}
		r := s.read(place)
		if r == nil {
			if h.firstSkipped.Err == nil {
				h.firstSkipped, h.firstSkipped.Err = place, explainMissing(s.written, errNoCall)
			}
			continue
		}
		h.share(nil, &r.id, &r.parent, &r.trace, &r.session, &r.time, &r.Model, &r.Agent, &r.Conversation, &r.Customer, &r.ForcedTool)
		for i := range r.Messages {
			m := &r.Messages[i]
			h.share(m.Calls, (*string)(&m.Role), &m.Text, &m.CallID, &m.ToolName)
		}
		for i := range r.Outputs {
			h.share(r.Outputs[i].Calls, &r.Outputs[i].Text, &r.Outputs[i].Reasoning)
		}
		h.rows = append(h.rows, r)
	}
}

func (h *heldRows) share(calls []turn.Call, texts ...*string) {
	for i := range calls {
		h.share(nil, &calls[i].ID, &calls[i].Name, &calls[i].Arguments)
	}
	for _, text := range texts {
		kept, known := h.texts[*text]
		if !known {
			kept = strings.Clone(*text)
			h.texts[kept] = kept
		}
		*text = kept
	}
}

// entries gives the rows that can't be read, and then the conversations, in the order of the log.
func (h *heldRows) entries() (entries []Entry) {
	if len(h.rows) == 0 && h.firstSkipped.Err != nil {
		return []Entry{h.firstSkipped}
	}
	// called has the traces with a call to a model, and shown those with a step that can stand in for the calls.
	// passedUp has each call's answer under the span around it, and 0 for any answer.
	called, shown, passedUp := map[string]bool{}, map[string]bool{}, map[mark]bool{}
	for _, r := range h.rows {
		called[r.trace] = called[r.trace] || r.isCall && r.trace != ""
		shown[r.trace] = shown[r.trace] || r.place.Err == nil && r.trace != ""
		if r.parent != "" && len(r.Outputs) > 0 {
			passedUp[mark{r.parent, r.answer()}], passedUp[mark{r.parent, 0}] = true, true
		}
	}
	var rows []*row
	for _, r := range h.rows {
		switch {
		// The steps around a model's calls only repeat them. Vercel's SDK logs a whole run as one more call.
		case !r.isCall && called[r.trace], len(r.Outputs) > 0 && passedUp[mark{r.id, r.answer()}]:
		// What a row lacks may be in another.
		case errors.Is(r.place.Err, errNoCall) && shown[r.trace], errors.Is(r.place.Err, errNoAnswer) && passedUp[mark{r.id, 0}]:
		case r.place.Err != nil:
			entries = append(entries, r.place)
		default:
			rows = append(rows, r)
		}
	}
	threads, given := link(rows), map[*thread]bool{}
	for _, r := range rows {
		if t := threads[r]; t != nil && !given[t] {
			entry := t.rows[0].place
			entry.rows, given[t] = t.rows, true
			entries = append(entries, entry)
		}
	}
	return entries
}

// thread is the rows of one conversation, the shortest first.
type thread struct{ rows []*row }

// mark is a message, or a run of them, within a trace or a session.
type mark struct {
	within string
	hash   uint64
}

// linker joins each row to the one whose messages it continues or, failing that, to its session or trace.
type linker struct {
	threads map[*row]*thread
	// ends finds rows by all of their messages: within their trace, within their session, and anywhere.
	ends   map[mark][]*row
	groups map[string]*thread
	// answers are accounted for already. They tell what is new in a history that was trimmed or rewritten.
	answers map[mark]bool
}

// answer is the fingerprint of the output of a row that has one.
func (r *row) answer() uint64 { return fingerprint(0, r.Messages[len(r.Messages)-1]) }

func (r *row) group() string { return cmp.Or(r.session, r.trace) }

func link(rows []*row) map[*row]*thread {
	l := linker{threads: map[*row]*thread{}, ends: map[mark][]*row{}, groups: map[string]*thread{}, answers: map[mark]bool{}}
	for _, r := range rows {
		if len(r.Outputs) > 0 && r.group() != "" {
			l.answers[mark{r.group(), r.answer()}] = true
		}
	}
	seen := map[mark]bool{}
	for _, r := range slices.SortedStableFunc(slices.Values(rows), func(a, b *row) int {
		return cmp.Or(len(a.Messages)-len(b.Messages), cmp.Compare(a.time, b.time))
	}) {
		hashes := prefixes(r.Messages)
		// Two layers may log one call, and exports overlap.
		if same := (mark{cmp.Or(r.trace, r.id), hashes[len(r.Messages)]}); same.within == "" || !seen[same] {
			seen[same] = true
			l.add(r, hashes)
		}
	}
	return l.threads
}

func (l *linker) add(r *row, hashes []uint64) {
	parent, shared := l.parentOf(r, hashes)
	t := cmp.Or(l.threads[parent], l.groups[r.session], l.groups[r.trace], &thread{})
	t.rows, l.threads[r] = append(t.rows, r), t
	for at := shared; at < len(r.Messages); at++ {
		isOwn := at == len(r.Messages)-1 && len(r.Outputs) > 0
		if m := r.Messages[at]; m.Role == turn.Assistant && (isOwn || parent != nil && !r.isCall || !l.answers[mark{r.group(), fingerprint(0, m)}]) {
			r.fresh = append(r.fresh, at)
		}
	}
	for _, within := range r.scopes() {
		end := mark{within, hashes[len(r.Messages)]}
		if l.ends[end] = append(l.ends[end], r); within == "" {
			continue
		}
		l.groups[within] = t
		for _, at := range r.fresh {
			l.answers[mark{within, fingerprint(0, r.Messages[at])}] = true
		}
	}
}

// scopes are where to look for the row's neighbours, the nearest first. "" is the whole log.
func (r *row) scopes() []string {
	return append(slices.DeleteFunc([]string{r.trace, r.session}, func(id string) bool { return id == "" }), "")
}

// parentOf also says how many of r's messages the parent has. Conversations may open
// alike, so a row of the same trace or session comes first, and the others take turns.
func (l *linker) parentOf(r *row, hashes []uint64) (parent *row, shared int) {
	for _, within := range r.scopes() {
		for shared := len(r.Messages) - min(1, len(r.Outputs)); shared > 0; shared-- {
			end := mark{within, hashes[shared]}
			// What the customer said is no sign of one conversation, and two whole chats that are alike are still two.
			alikeOnly := within == "" && (r.Messages[shared-1].Role != turn.Assistant || shared == len(r.Messages) && !r.isCall)
			if alike := l.ends[end]; len(alike) > 0 && !alikeOnly {
				l.ends[end] = alike[min(1, len(alike)-1):]
				return alike[0], shared
			}
		}
	}
	return nil, 0
}

var seed = maphash.MakeSeed()

// prefixes hashes the first n messages, for every n. System prompts don't count, as they change from call to call.
func prefixes(messages []turn.Message) []uint64 {
	hashes := make([]uint64, len(messages)+1)
	for i, m := range messages {
		if hashes[i+1] = hashes[i]; m.Role != turn.System {
			hashes[i+1] = fingerprint(hashes[i], m)
		}
	}
	return hashes
}

// fingerprint is the same for an answer and for its copy in a later request, which may space and order its arguments anew.
func fingerprint(before uint64, m turn.Message) uint64 {
	type part struct {
		before         uint64
		name, id, text string
	}
	hash := maphash.Comparable(seed, part{before, string(m.Role), m.CallID, strings.TrimSpace(m.Text)})
	for _, call := range m.Calls {
		hash = maphash.Comparable(seed, part{hash, call.Name, call.ID, call.CanonicalArguments()})
	}
	return hash
}
