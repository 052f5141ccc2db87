package boltstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	bolt "go.etcd.io/bbolt"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// booksBucket has a bucket for each book. An empty value under the same key gives the book its expiry and its owners.
var booksBucket = []byte("books")

// The kinds of row in a book, each followed by the account.
const (
	tallyRow = "0" // → tally
	entryRow = "h" // id → entry
	timeRow  = "t" // time, id → amount
)

// tally is the running total of the entries later than Edge.
type tally struct {
	Edge   string          `json:"edge"`
	Calls  int             `json:"calls"`
	Amount decimal.Decimal `json:"amount"`
	Keep   time.Duration   `json:"keep"`
}

// account is valid only within its transaction.
type account struct {
	tally
	rows *bolt.Bucket
	name string
}

func openAccount(rows *bolt.Bucket, name contract.Term) (*account, error) {
	a := &account{rows: rows, name: string(name)}
	if stored := rows.Get(a.key(tallyRow)); stored != nil {
		return a, json.Unmarshal(stored, &a.tally)
	}
	return a, nil
}

func (a *account) key(kind string, rest ...string) []byte {
	return []byte(kind + a.name + strings.Join(rest, ""))
}

func (a *account) has(id string) bool { return a.rows.Get(a.key(entryRow, id)) != nil }

func (a *account) count(sign int, amount decimal.Decimal) {
	a.Calls, a.Amount = a.Calls+sign, a.Amount.Add(amount.Mul(decimal.NewFromInt(int64(sign))))
}

// between yields the id and the amount of each entry later than from, and no later than to.
func (a *account) between(from, to string) iter.Seq2[string, decimal.Decimal] {
	return func(yield func(string, decimal.Decimal) bool) {
		first, end, cursor := a.key(timeRow, from, "~"), a.key(timeRow, to, "~"), a.rows.Cursor()
		if from == "" {
			first = a.key(timeRow)
		}
		for key, amount := cursor.Seek(first); key != nil && bytes.Compare(key, end) < 0; key, amount = cursor.Next() {
			parsed, _ := decimal.NewFromString(string(amount)) // add wrote it
			if !yield(string(key[len(end)-1:]), parsed) {
				return
			}
		}
	}
}

// slide moves the start of the window to edge, earlier or later, and adjusts the tally by the entries in between.
func (a *account) slide(edge string) {
	for _, amount := range a.between(min(a.Edge, edge), max(a.Edge, edge)) {
		a.count(strings.Compare(a.Edge, edge), amount)
	}
	a.Edge = edge
}

func (a *account) admits(r contract.Reservation) bool {
	if r.Exclusive {
		prefix, cursor := a.key(entryRow), a.rows.Cursor()
		for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
			if !slices.Contains(r.Seen, string(key[len(prefix):])) {
				return false
			}
		}
	}
	return (r.MostCalls == nil || a.Calls <= *r.MostCalls) && (r.MostAmount == nil || a.Amount.LessThanOrEqual(*r.MostAmount))
}

func (a *account) add(entry contract.Entry) error {
	at := contract.Stamp(entry.At)
	if at > a.Edge {
		a.count(1, entry.Amount)
	}
	return errors.Join(putJSON(a.rows, a.key(entryRow, entry.ID), entry), a.rows.Put(a.key(timeRow, at, entry.ID), []byte(entry.Amount.String())))
}

func (a *account) drop(ids []string) error {
	for _, id := range ids {
		stored := a.rows.Get(a.key(entryRow, id))
		if stored == nil {
			continue
		}
		var entry contract.Entry
		if err := json.Unmarshal(stored, &entry); err != nil {
			return err
		}
		at := contract.Stamp(entry.At)
		if at > a.Edge {
			a.count(-1, entry.Amount)
		}
		if err := errors.Join(a.rows.Delete(a.key(entryRow, id)), a.rows.Delete(a.key(timeRow, at, id))); err != nil {
			return err
		}
	}
	return putJSON(a.rows, a.key(tallyRow), a.tally)
}

func putJSON[Row tally | contract.Entry](rows *bolt.Bucket, key []byte, row Row) error {
	encoded, err := json.Marshal(row)
	if err != nil {
		return err
	}
	return rows.Put(key, encoded)
}

// Reserve implements contract.Ledger.
func (s *Store) Reserve(_ context.Context, reservations ...contract.Reservation) ([]bool, error) {
	granted := make([]bool, len(reservations))
	return granted, s.commits.do(func(tx *bolt.Tx) (err error) {
		for i, r := range reservations {
			if granted[i], err = reserve(tx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

func reserve(tx *bolt.Tx, r contract.Reservation) (granted bool, err error) {
	rows, err := openBook(tx, r)
	if err != nil {
		return false, err
	}
	a, err := openAccount(rows, r.Account)
	if err != nil {
		return false, err
	}
	if len(r.Add) == 0 {
		return true, extendBook(tx, r, r.Window)
	}
	fresh := slices.DeleteFunc(slices.Clone(r.Add), func(entry contract.Entry) bool { return a.has(entry.ID) })
	if a.slide(contract.Stamp(r.Now.Add(-r.Window))); len(fresh) == 0 || !a.admits(r) {
		return len(fresh) == 0, nil
	}
	for _, entry := range fresh {
		if err := a.add(entry); err != nil {
			return false, err
		}
	}
	a.Keep = max(a.Keep, r.Window)
	var expired []string
	for id := range a.between("", contract.Stamp(r.Now.Add(-a.Keep))) {
		expired = append(expired, id)
	}
	if err := a.drop(expired); err != nil {
		return false, err
	}
	return true, extendBook(tx, r, a.Keep)
}

// openBook opens a book, afresh if it has expired.
func openBook(tx *bolt.Tx, r contract.Reservation) (*bolt.Bucket, error) {
	if rows := liveBook(tx, r.Book); rows != nil {
		return rows, nil
	}
	if err := errors.Join(deleteValue(tx, []byte(r.Book)), extendBook(tx, r, r.Window)); err != nil {
		return nil, err
	}
	return tx.Bucket(booksBucket).CreateBucket([]byte(r.Book))
}

// extendBook keeps a book for at least keep. It never shortens the book's life, which another of its accounts may need.
func extendBook(tx *bolt.Tx, r contract.Reservation, keep time.Duration) error {
	if current, found := getValue(tx, []byte(r.Book)); found && bytes.Compare(current.expiry, instant(time.Now().Add(keep))) > 0 {
		return nil
	}
	return putValue(tx, []byte(r.Book), contract.Value{TTL: keep, Owners: r.Owners})
}

func liveBook(tx *bolt.Tx, book contract.Term) *bolt.Bucket {
	if _, live := liveData(tx, []byte(book)); !live {
		return nil
	}
	return tx.Bucket(booksBucket).Bucket([]byte(book))
}

// Drop implements contract.Ledger.
func (s *Store) Drop(_ context.Context, book, name contract.Term, id string) error {
	return s.commits.do(func(tx *bolt.Tx) error {
		rows := liveBook(tx, book)
		if rows == nil {
			return nil
		}
		a, err := openAccount(rows, name)
		if err != nil {
			return err
		}
		return a.drop([]string{id})
	})
}

// Entries implements contract.Ledger.
func (s *Store) Entries(_ context.Context, book contract.Term, prefix string) (entries []contract.Entry, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		rows := liveBook(tx, book)
		if rows == nil {
			return nil
		}
		first, cursor := []byte(entryRow+prefix), rows.Cursor()
		for key, stored := cursor.Seek(first); bytes.HasPrefix(key, first); key, stored = cursor.Next() {
			entries = append(entries, contract.Entry{})
			if err := json.Unmarshal(stored, &entries[len(entries)-1]); err != nil {
				return err
			}
		}
		return nil
	})
	return entries, err
}

// DropBook implements contract.Ledger.
func (s *Store) DropBook(_ context.Context, book contract.Term) error {
	return s.commits.do(func(tx *bolt.Tx) error { return deleteValue(tx, []byte(book)) })
}
