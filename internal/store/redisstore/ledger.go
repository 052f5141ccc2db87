package redisstore

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/shopspring/decimal"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

//go:embed ledger.lua
var ledgerSource string

var ledgerScript = redis.NewScript(ledgerSource)

// reservation is the script's argument. Now and Window are in milliseconds.
type reservation struct {
	Account    contract.Term `json:"account"`
	Drop       string        `json:"drop,omitempty"`
	Add        []entry       `json:"add,omitempty"`
	Now        int64         `json:"now"`
	Window     int64         `json:"window"`
	Edge       string        `json:"edge"`
	MostCalls  *int          `json:"most_calls,omitempty"`
	MostAmount string        `json:"most_amount,omitempty"`
	Exclusive  bool          `json:"exclusive"`
	Seen       []string      `json:"seen,omitempty"`
}

type entry struct {
	ID     string `json:"id"`
	At     string `json:"at"`
	Amount string `json:"amount"`
	Note   string `json:"note,omitempty"`
}

func digits(amount decimal.Decimal) string {
	return fmt.Sprintf("%0*d", contract.AmountDigits, amount.Shift(contract.AmountPlaces).BigInt())
}

func argumentOf(r contract.Reservation) reservation {
	argument := reservation{
		Account: r.Account, Now: r.Now.UnixMilli(), Window: milliseconds(r.Window), Edge: contract.Stamp(r.Now.Add(-r.Window)),
		MostCalls: r.MostCalls, Exclusive: r.Exclusive, Seen: r.Seen,
	}
	if r.MostAmount != nil {
		argument.MostAmount = digits(*r.MostAmount)
	}
	for _, added := range r.Add {
		argument.Add = append(argument.Add, entry{added.ID, contract.Stamp(added.At), digits(added.Amount), string(added.Note)})
	}
	return argument
}

func (r reservation) encode() []byte {
	encoded, _ := json.Marshal(r) // plain values
	return encoded
}

// Reserve implements contract.Ledger. Books may be on different nodes of a cluster, so each has its own run of the script.
func (s *Store) Reserve(ctx context.Context, reservations ...contract.Reservation) (granted []bool, _ error) {
	pipe, replies := s.client.Pipeline(), make([]*redis.Cmd, len(reservations))
	for i, r := range reservations {
		if err := s.addToOwners(ctx, r.Book, r.Owners, r.Window); err != nil {
			return nil, err
		}
		replies[i] = ledgerScript.Eval(ctx, pipe, []string{valueKey(r.Book)}, argumentOf(r).encode())
	}
	_, err := pipe.Exec(ctx)
	for _, reply := range replies {
		granted = append(granted, reply.Val() == int64(1))
	}
	return granted, err
}

// Drop implements contract.Ledger.
func (s *Store) Drop(ctx context.Context, book, account contract.Term, id string) error {
	return ledgerScript.Run(ctx, s.client, []string{valueKey(book)}, reservation{Account: account, Drop: id}.encode()).Err()
}

// Entries implements contract.Ledger.
func (s *Store) Entries(ctx context.Context, book contract.Term, prefix string) (entries []contract.Entry, _ error) {
	rows, err := s.client.ZRangeArgs(ctx, redis.ZRangeArgs{Key: valueKey(book), ByLex: true, Start: "[h" + prefix, Stop: "(h" + prefix + "~"}).Result()
	for _, row := range rows {
		parsed, err := parseEntry(row[len("h")+len(book):]) // All terms have one length.
		if err != nil {
			return nil, err
		}
		entries = append(entries, parsed)
	}
	return entries, err
}

// parseEntry reads an entry's row, without its leading "h" and account. ledger.lua describes the rows.
func parseEntry(row string) (contract.Entry, error) {
	fields := strings.SplitN(row, " ", 4)
	if len(fields) < 4 {
		return contract.Entry{}, errors.New("an entry in the ledger is damaged")
	}
	at, timeErr := strconv.ParseInt(fields[1], 10, 64)
	amount, amountErr := decimal.NewFromString(fields[2])
	return contract.Entry{ID: fields[0], At: time.Unix(0, at), Amount: amount.Shift(-contract.AmountPlaces), Note: []byte(fields[3])}, errors.Join(timeErr, amountErr)
}

// DropBook implements contract.Ledger.
func (s *Store) DropBook(ctx context.Context, book contract.Term) error {
	return s.client.Del(ctx, valueKey(book)).Err()
}
