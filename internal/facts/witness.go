package facts

// Witness knows what a request can't be trusted to say. It is asked only when a fact depends on its answer.
type Witness interface {
	// Saw reports whether a step of c took place, with the result that it shows.
	Saw(c *Conversation, step *Step) bool
	// Failures counts the recent checks of a login that have not passed, in all conversations.
	Failures(login string) int
}

// Before returns a Reader for one request, which believes a result only if the witness saw it.
func (r *Reader) Before(witness Witness) *Reader {
	doubting := *r
	doubting.witness, doubting.request = witness, &requestCache{}
	return &doubting
}

// Witnessed is false for a result that the customer may have written. Such a result verifies nobody, shows no order and frees no money.
func (s *Step) Witnessed() bool {
	if c := s.awaitsWitness; c != nil {
		s.awaitsWitness = nil
		s.unwitnessed = !c.reader.witness.Saw(c, s)
	}
	return !s.unwitnessed
}

// Answered reports whether the history has a result for the call.
func (s *Step) Answered() bool { return s.answer != nil }
