package storetest

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backstop-gateway/backstop/internal/store"
)

var limitTests = map[string]func(*testing.T, store.Options){
	"calls are counted by limit and subject, across a restart": countsCalls,
	"amounts add up exactly":                                   exactAmounts,
	"the window slides":                                        windowSlides,
	"a retried entry counts once and a withdrawn one not":      retriesAndWithdrawals,
	"several reservations are granted together or not at all":  reservesTogether,
	"racing entries never exceed the allowance": func(t *testing.T, options store.Options) {
		Race(t, Open(t, options))
	},
	"a customer is one however their id is spelt":         oneCustomer,
	"choices must each fit, and all count":                reservesChoices,
	"an exclusive reservation must have seen every entry": exclusiveReservations,
	"large sums stay exact as entries come and go":        largeSums,
	"racing updates are all kept":                         keepsRacingUpdates,
	"a senseless entry is refused":                        badEntries,
	"a value is kept until it expires":                    keepsValues,
}

// Daily is customer C1's account on the limit "daily".
var Daily = store.Account{Kind: store.Customer, Subject: "C1", Limit: "daily"}

// Reservation asks that account for one call.
func Reservation(id, amount string) store.Reservation {
	return store.Reservation{Account: Daily, Choices: [][]store.Entry{{{ID: id, Amount: decimal.RequireFromString(amount)}}}}
}

// Reserve asks for a reservation under an allowance.
func Reserve(t testing.TB, s *store.Store, reservation store.Reservation, allowance store.Allowance) (bool, error) {
	reservation.Allowance = allowance
	return s.Reserve(t.Context(), reservation)
}

// Calls allows n calls a day.
func Calls(n int) store.Allowance { return store.Allowance{Window: day, MaxCalls: new(n)} }

// Granted reserves an entry, and fails the test on an error.
func Granted(t testing.TB, s *store.Store, entry store.Reservation, allowance store.Allowance) bool {
	t.Helper()
	granted, err := Reserve(t, s, entry, allowance)
	require.NoError(t, err)
	return granted
}

// Race has 40 entries race through the stores for an allowance that fits seven.
func Race(t *testing.T, stores ...*store.Store) {
	allowance := store.Allowance{Window: day, MaxCalls: new(10), MaxAmount: new(decimal.RequireFromString("0.7"))}
	var (
		racers  sync.WaitGroup
		winners atomic.Int32
	)
	for i := range 40 {
		racers.Go(func() {
			granted, err := Reserve(t, stores[i%len(stores)], Reservation(fmt.Sprint(i), "0.1"), allowance)
			if assert.NoError(t, err) && granted {
				winners.Add(1)
			}
		})
	}
	racers.Wait()
	assert.EqualValues(t, 7, winners.Load())
}

func countsCalls(t *testing.T, options store.Options) {
	first := Open(t, options)
	assert.True(t, Granted(t, first, Reservation("1", "0"), Calls(2)))
	assert.True(t, Granted(t, first, Reservation("2", "1e9"), Calls(2)))
	require.NoError(t, first.Close(t.Context()))

	s := Open(t, options)
	assert.False(t, Granted(t, s, Reservation("3", "1"), Calls(2)))
	otherCustomer, otherLimit := Reservation("4", "1"), Reservation("5", "1")
	otherCustomer.Subject, otherLimit.Limit = "C2", "weekly"
	assert.True(t, Granted(t, s, otherCustomer, Calls(1)))
	assert.True(t, Granted(t, s, otherLimit, Calls(1)))
	assert.True(t, Granted(t, s, Reservation("6", "1"), Calls(3)), "the refused entry did not count")
}

func exactAmounts(t *testing.T, options store.Options) {
	s := Open(t, options)
	allowance := store.Allowance{Window: day, MaxAmount: new(decimal.RequireFromString("0.3"))}
	assert.False(t, Granted(t, s, Reservation("0", "0.31"), allowance))
	assert.True(t, Granted(t, s, Reservation("1", "0.1"), allowance))
	assert.True(t, Granted(t, s, Reservation("2", "0.2"), allowance), "in floats, 0.1 + 0.2 exceeds 0.3")
	assert.False(t, Granted(t, s, Reservation("3", "1e-30"), allowance))
}

func windowSlides(t *testing.T, options store.Options) {
	s := Open(t, options)
	start := time.Now()
	at := func(id string, after time.Duration) store.Reservation {
		entry := Reservation(id, "1")
		entry.At = start.Add(after)
		return entry
	}
	assert.True(t, Granted(t, s, at("1", 0), Calls(2)))
	assert.True(t, Granted(t, s, at("2", 20*time.Hour), Calls(2)))
	assert.False(t, Granted(t, s, at("3", day-time.Nanosecond), Calls(2)))
	assert.False(t, Granted(t, s, at("behind", -time.Minute), Calls(2)), "a slow clock gives no new allowance")
	assert.True(t, Granted(t, s, at("4", day), Calls(2)))
	assert.False(t, Granted(t, s, at("5", day+time.Hour), Calls(2)))

	assert.True(t, Granted(t, s, at("6", day+2*time.Hour), store.Allowance{Window: time.Hour, MaxCalls: new(1)}))
	assert.False(t, Granted(t, s, at("7", day+3*time.Hour), Calls(3)), "a shorter window forgot nothing that the longer one needs")
}

func retriesAndWithdrawals(t *testing.T, options store.Options) {
	s := Open(t, options)
	for range 3 {
		assert.True(t, Granted(t, s, Reservation("1", "1"), Calls(2)))
	}
	assert.True(t, Granted(t, s, Reservation("2", "1"), Calls(2)))
	for _, id := range []string{"1", "1", "never reserved"} {
		require.NoError(t, s.Withdraw(t.Context(), Reservation(id, "1").Refs()...))
	}
	assert.True(t, Granted(t, s, Reservation("3", "1"), Calls(2)))
	assert.False(t, Granted(t, s, Reservation("4", "1"), Calls(2)))
}

func reservesTogether(t *testing.T, options store.Options) {
	s := Open(t, options)
	inShop := func(shop, id string) store.Reservation {
		reservation := Reservation(id, "1")
		reservation.Shop, reservation.Allowance = shop, Calls(1)
		return reservation
	}
	reserve := func(reservations ...store.Reservation) bool {
		granted, err := s.Reserve(t.Context(), reservations...)
		require.NoError(t, err)
		return granted
	}
	assert.True(t, reserve(inShop("a", "1"), inShop("b", "1")))
	assert.False(t, reserve(inShop("c", "2"), inShop("a", "2")))
	assert.True(t, reserve(inShop("c", "3")), "the refused pair left nothing")
}

func oneCustomer(t *testing.T, options store.Options) {
	s := Open(t, options)
	for i, subject := range []string{"CUS-18", "cus-18", "#CUS-18", " Cus-18"} {
		reservation := Reservation(subject, "1")
		reservation.Subject = subject
		assert.Equal(t, i == 0, Granted(t, s, reservation, Calls(1)), subject)
	}
	for _, other := range []store.Account{{Kind: store.Customer, Subject: "CUS-180", Limit: "daily"}, {Kind: store.Order, Subject: "cus-18", Limit: "daily"}} {
		reservation := Reservation("1", "1")
		reservation.Account = other
		assert.True(t, Granted(t, s, reservation, Calls(1)), other)
	}
}

func reservesChoices(t *testing.T, options store.Options) {
	s, allowance := Open(t, options), store.Allowance{Window: day, MaxAmount: new(decimal.NewFromInt(100))}
	either := func(a, b store.Reservation) store.Reservation {
		a.Choices = append(a.Choices, b.Choices...)
		return a
	}
	assert.False(t, Granted(t, s, either(Reservation("1", "60"), Reservation("2", "101")), allowance))
	assert.True(t, Granted(t, s, either(Reservation("1", "60"), Reservation("2", "100")), allowance))
	assert.False(t, Granted(t, s, Reservation("3", "40"), allowance))
	require.NoError(t, s.Withdraw(t.Context(), Reservation("2", "100").Refs()...))
	assert.True(t, Granted(t, s, Reservation("3", "40"), allowance))
}

func exclusiveReservations(t *testing.T, options store.Options) {
	s, thread := Open(t, options), store.Account{Kind: store.Conversation, Subject: "chat-1"}
	after := func(id string, seen ...store.EntryRef) bool {
		reservation := Reservation(id, "0")
		reservation.Account = thread
		reservation.Exclusive, reservation.Seen, reservation.Choices[0][0].Note = true, seen, []byte(`note "`+id+`" 谢谢`)
		return Granted(t, s, reservation, store.Allowance{Window: day})
	}
	require.True(t, after("1"))
	assert.False(t, after("2"))
	refs, notes, err := s.Entries(t.Context(), thread)
	require.NoError(t, err)
	require.Equal(t, []store.EntryRef{thread.Ref(store.Entry{ID: "1"})}, refs)
	assert.Equal(t, [][]byte{[]byte(`note "1" 谢谢`)}, notes)

	require.NoError(t, s.Withdraw(t.Context(), refs[0]))
	assert.True(t, after("3", refs[0]))
	assert.False(t, after("4", refs[0]), "as many entries as were seen, but another one")
}

func largeSums(t *testing.T, options store.Options) {
	s := Open(t, options)
	allowance := store.Allowance{Window: day, MaxAmount: new(decimal.RequireFromString("100000000000000000"))}
	assert.True(t, Granted(t, s, Reservation("1", "99999999999999999.99"), allowance))
	assert.True(t, Granted(t, s, Reservation("2", "0.01"), allowance))
	require.NoError(t, s.Withdraw(t.Context(), Reservation("2", "0.01").Refs()...))
	assert.False(t, Granted(t, s, Reservation("3", "0.010001"), allowance))
	assert.True(t, Granted(t, s, Reservation("4", "0.01"), allowance))
}

func keepsRacingUpdates(t *testing.T, options store.Options) {
	s := Open(t, options)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			assert.NoError(t, s.Update(t.Context(), store.Value{Key: "k", TTL: time.Hour}, func(current []byte) ([]byte, error) { return append(current, 'x'), nil }))
		})
	}
	writers.Wait()
	assert.Equal(t, "xxxxxxxx", fetch(t, s, "k"))
}

func badEntries(t *testing.T, options store.Options) {
	s := Open(t, options)
	nobody := Reservation("1", "1")
	nobody.Subject = ""
	for _, entry := range []store.Reservation{nobody, Reservation("", "1"), Reservation("1", "-5"), Reservation("1", "1e9999"), Reservation("1", "1e-9999")} {
		granted, err := Reserve(t, s, entry, Calls(1))
		require.ErrorIs(t, err, store.ErrInvalid)
		assert.False(t, granted)
	}
	_, err := Reserve(t, s, Reservation("1", "1"), store.Allowance{MaxCalls: new(1)})
	require.ErrorIs(t, err, store.ErrInvalid)
}

func fetch(t *testing.T, s *store.Store, key string) string {
	t.Helper()
	data, found, err := s.Fetch(t.Context(), key)
	require.NoError(t, err)
	if !found {
		return "not found"
	}
	return string(data)
}

func keepsValues(t *testing.T, options store.Options) {
	s := Open(t, options)
	for _, value := range []store.Value{
		{Key: "renewed", Data: []byte("first"), TTL: time.Millisecond},
		{Key: "renewed", Data: []byte("second\x00\xff"), TTL: time.Hour},
		{Key: "empty", TTL: time.Hour},
		{Key: "brief", Customer: "C1", Data: []byte("x"), TTL: time.Millisecond},
	} {
		require.NoError(t, s.Put(t.Context(), value))
	}
	time.Sleep(moment)
	assert.Equal(t, "not found", fetch(t, s, "brief"))
	require.NoError(t, s.Trim(t.Context()))
	assert.Equal(t, "second\x00\xff", fetch(t, s, "renewed"))
	assert.Empty(t, fetch(t, s, "empty"))
	assert.Equal(t, "not found", fetch(t, s, "never"))
	require.ErrorIs(t, s.Put(t.Context(), store.Value{Key: "forever"}), store.ErrInvalid)
}
