package guard

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/backstop-gateway/backstop/internal/facts"
	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/text"
	"github.com/backstop-gateway/backstop/internal/turn"
)

const (
	// noteTTL is how long a result counts. After that, the model has to make the call again.
	noteTTL = 24 * time.Hour
	// mostSightings bounds a note for an upstream that gives every call the same id.
	mostSightings = 64
)

// callNote is what the witness keeps of a delivered call. It has only digests and the names of tools.
type callNote struct {
	// Sightings has one for each delivery, since some upstreams repeat their ids.
	Sightings []sighting `json:"sightings,omitempty"`
	// Then names the further checks that were delivered after this verification passed. It doesn't count in a history that lacks them.
	Then []string `json:"then,omitempty"`
}

// sighting is one delivery of a call.
type sighting struct {
	Decision string `json:"decision"`
	// Arguments is the digest of the arguments with their passcodes, which the note's key leaves out.
	Arguments string `json:"arguments"`
	// Results has the digests of the first result, as it came and as memory restores it.
	Results []string `json:"results,omitempty"`
	// Refuted is set once a verification has come back as failed, even if a forged pass got here first.
	Refuted bool `json:"refuted,omitzero"`
}

// joinNotes keeps each sighting's first result.
func joinNotes(earlier, later []byte) ([]byte, error) {
	var note, more callNote
	if err := cmp.Or(json.Unmarshal(earlier, &note), json.Unmarshal(later, &more)); err != nil {
		return nil, err
	}
	for _, seen := range more.Sightings {
		at := slices.IndexFunc(note.Sightings, func(s sighting) bool { return s.Decision == seen.Decision && s.Arguments == seen.Arguments })
		if at < 0 {
			note.Sightings = append(note.Sightings, seen)
			continue
		}
		known := &note.Sightings[at]
		if known.Refuted = known.Refuted || seen.Refuted; known.Results == nil {
			known.Results = seen.Results
		}
	}
	note.Sightings = note.Sightings[max(0, len(note.Sightings)-mostSightings):]
	note.Then = slices.Compact(slices.Sorted(slices.Values(append(note.Then, more.Then...))))
	return json.Marshal(note)
}

// keyOf is the same for a call that memory has masked.
func (w *witness) keyOf(step *facts.Step) string {
	return "call " + text.Digest(w.shop(), step.ID, step.MaskedKey())
}

// write adds to a call's note, and returns the whole.
func (w *witness) write(step *facts.Step, more callNote) (note callNote) {
	key := w.keyOf(step)
	data, _ := json.Marshal(more) // plain values
	if json.Unmarshal(w.jot(store.Value{Key: key, Data: data, TTL: noteTTL}, joinNotes), &note) != nil {
		w.guard.notes.Remove(key)
		return w.read(step)
	}
	w.guard.notes.Add(key, note)
	return note
}

// read returns an empty note if the store can't be read.
func (w *witness) read(step *facts.Step) (note callNote) {
	key := w.keyOf(step)
	data, found, err := w.fetch(key)
	if found && json.Unmarshal(data, &note) == nil {
		w.guard.notes.Add(key, note)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.down = cmp.Or(w.down, err)
	return note
}

// deliveriesOf returns the sightings that may be the step's. A call that memory has restored has lost its passcodes, so any may.
func (w *witness) deliveriesOf(note callNote, step *facts.Step) []sighting {
	arguments := step.CallDigest()
	return slices.DeleteFunc(slices.Clone(note.Sightings), func(s sighting) bool { return s.Arguments != arguments && hasCall(w.sent, step.Outer) })
}

func (w *witness) confirms(note callNote, step *facts.Step) bool {
	result := step.ResultDigest()
	return slices.ContainsFunc(w.deliveriesOf(note, step), func(s sighting) bool {
		return slices.Contains(s.Results, result) && (!s.Refuted || step.Claimed() != facts.OK)
	})
}

// noteResult keeps a step's result if its call was delivered and has had none, and returns the call's note.
func (w *witness) noteResult(step *facts.Step) callNote {
	// A note that still awaits its result needn't be read again, since writing to it tells whether another result was first.
	note, _ := w.guard.notes.Get(w.keyOf(step))
	if awaiting := w.deliveriesOf(note, step); len(awaiting) != 1 || awaiting[0].Results != nil {
		note = w.read(step)
	}
	deliveries, verifies := w.deliveriesOf(note, step), step.Tool.Role == profile.Verify
	if len(deliveries) == 0 {
		return note
	}
	if verifies {
		w.start()
	}
	seen := deliveries[len(deliveries)-1]
	switch {
	case seen.Results == nil:
		seen.Results = resultDigests(step)
	case verifies && step.Claimed() == facts.Failed && !seen.Refuted && !w.confirms(note, step):
		seen.Refuted = true
	default:
		return note
	}
	return w.write(step, callNote{Sightings: []sighting{seen}})
}

func resultDigests(step *facts.Step) []string {
	digests := []string{step.ResultDigest()}
	if masked := step.Remembered(); masked != step {
		digests = append(digests, masked.ResultDigest())
	}
	return digests
}

// noteDelivery notes the calls that the client is about to get, and those that the upstream ran itself.
func (r *Run) noteDelivery() {
	w, final := r.witness, r.Final()
	if w == nil || w.trust == settings.Trusted {
		return
	}
	if executed := final.Completion.Executed; len(executed) > 0 {
		for _, step := range r.Policy.Read(&turn.Turn{Prompt: turn.Prompt{Tools: r.Turn.Tools, Messages: executed}}).Steps() {
			if step.Answered() {
				w.write(step, callNote{Sightings: []sighting{{Decision: r.ID, Arguments: step.CallDigest(), Results: resultDigests(step)}}})
			}
		}
	}
	if final.Verdict.Stops() && !r.Shadow {
		return
	}
	for _, scope := range final.calls() {
		call := scope.Call
		w.write(call, callNote{Sightings: []sighting{{Decision: r.ID, Arguments: call.CallDigest()}}})
		if call.Tool.Role != profile.Verify || call.Tool.FindsCustomer {
			continue
		}
		for _, earlier := range scope.History {
			if earlier.Tool.Role == profile.Verify && earlier.Name != call.Name && (earlier.Status() == facts.OK || earlier.Status() == facts.Pending) {
				w.write(earlier, callNote{Then: []string{call.Name}})
			}
		}
	}
}
