package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/backstop-gateway/backstop/feedback"
	"github.com/backstop-gateway/backstop/internal/store/contract"
)

const (
	// longestChat is how long before a customer is known a record with their very words is taken to be theirs.
	longestChat = 24 * time.Hour
	// mostOpenings is how many of a chat's first exchanges are compared.
	mostOpenings = 32
	waitingChats = 256
)

// Chat is a conversation whose customer is known.
type Chat struct {
	Conversation, Customer string
	// Key tells the chat from the customer's others if it has no Conversation. Versions
	// is called only then, and returns its messages in each way that a record may have masked them.
	Key      string
	Versions func() [][]feedback.Message
}

// Attribute notes, in the background, that a chat's earlier records are its customer's, so
// that erasing the customer finds them. It writes only if there are such records.
func (s *Store) Attribute(chat Chat) {
	key := contract.NewTerm("chat", chat.Customer, cmp.Or(chat.Conversation, chat.Key))
	if s.attributed.Contains(key) {
		return
	}
	select {
	case s.chats <- chat:
		s.attributed.Add(key, struct{}{})
	default: // The chat's next turn tries again.
	}
}

func (s *Store) attributeChats(ctx context.Context) {
	for ctx.Err() == nil || len(s.chats) > 0 {
		select {
		case chat := <-s.chats:
			if s.attribute(context.WithoutCancel(ctx), chat) != nil {
				s.attributed.Purge()
				if ctx.Err() != nil {
					return
				}
			}
		case <-ctx.Done():
		}
	}
}

func (s *Store) attribute(ctx context.Context, chat Chat) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	terms := contract.Owners(chat.Conversation, "")
	if terms == nil {
		for _, messages := range chat.Versions() {
			terms = append(terms, openings(messages)...)
		}
		terms = slices.Compact(slices.Sorted(slices.Values(terms)))
	}
	var ids []string
	for _, log := range s.logs() {
		for _, term := range terms {
			summaries, err := log.Scan(ctx, contract.Span{Term: term, Limit: removeBatch, NewestFirst: true})
			if err != nil {
				return err
			}
			for _, summary := range summaries {
				if summary.Customer == "" && (chat.Conversation != "" || time.Since(summary.Time) < longestChat) {
					ids = append(ids, summary.ID)
				}
			}
		}
	}
	if ids == nil {
		return nil
	}
	return s.backend.Update(ctx, attributedKey(chat.Customer), func(current []byte) (*contract.Value, error) {
		all := slices.Compact(slices.Sorted(slices.Values(append(strings.Split(string(current), "\n"), ids...))))
		return &contract.Value{Data: []byte(strings.Join(all, "\n")), TTL: cmp.Or(s.options.MaxAge, forever)}, nil
	})
}

// attributedKey names the value that lists the ids of a customer's records from before they were known.
func attributedKey(customer string) contract.Term {
	return contract.NewTerm("attributed", contract.PlainCustomer(customer))
}

// openings digests what had been said by the end of each of the agent's messages. A chat's later
// turns have all the openings of its earlier ones, which is how they are matched without an id.
func openings(messages []feedback.Message) (terms []contract.Term) {
	var said contract.Term
	for _, message := range messages {
		if text := strings.TrimSpace(message.Content); text != "" && (message.Role == "user" || message.Role == "assistant") {
			said = contract.NewTerm("opening", string(said), text)
		}
		if message.Role == "assistant" && said != "" && len(terms) < mostOpenings && !slices.Contains(terms, said) {
			terms = append(terms, said)
		}
	}
	return terms
}

// openingOf is the opening that ends with a record's reply, if the record names no conversation and no customer.
func openingOf(p feedback.Penalty) contract.Term {
	if p.Conversation == "" && p.Customer == "" {
		if terms := openings(append(slices.Clip(p.Context), feedback.Message{Role: "assistant", Content: p.Reply.Content})); terms != nil {
			return terms[len(terms)-1]
		}
	}
	return ""
}
