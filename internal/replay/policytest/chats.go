package policytest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/backstop-gateway/backstop/internal/guard"
	"github.com/backstop-gateway/backstop/internal/replay"
	"github.com/backstop-gateway/backstop/internal/replay/example"
	"github.com/backstop-gateway/backstop/internal/rules"
	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// decide gives the verdict on an example's last step. One that spans chats has a ledger of its own, in a temporary folder.
func decide(ctx context.Context, agent *rules.Agent, e example.Example) (_ replay.Verdict, err error) {
	if len(e.Earlier) == 0 {
		return replay.Decide(ctx, guard.New(nil, nil), guard.Case{Policy: agent, Turn: e.Turn}), nil
	}
	dir, err := os.MkdirTemp("", "backstop-test")
	if err != nil {
		return replay.Verdict{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	ledger, err := store.Open(ctx, store.Options{Dir: dir})
	if err != nil {
		return replay.Verdict{}, err
	}
	defer func() { err = errors.Join(err, ledger.Close(ctx)) }()

	decider, requests := guard.New(nil, ledger), 0
	ask := func(t turn.Turn) replay.Verdict {
		requests++
		id := fmt.Sprint(requests)
		return replay.Decide(ctx, decider, guard.Case{ID: id, Policy: agent, Turn: &t, Shop: func() string { return "test" }, Request: func() string { return id }})
	}
	for number, chat := range append(e.Earlier, example.Chat{Messages: e.Turn.Messages}) {
		t := *e.Turn
		t.Now = t.Now.Add(-chat.Ago)
		for i, message := range chat.Messages {
			if t.Messages, t.Outputs = chat.Messages[:i], []turn.Output{{Calls: message.Calls}}; message.Role != turn.Assistant {
				continue
			} else if verdict := ask(t); verdict.Intercepts() {
				return verdict, fmt.Errorf("a call in chat %d is stopped by %s, and so would never have been made", number+1, strings.Join(verdict.Rules(), ", "))
			}
		}
		if number < len(e.Earlier) {
			// The chat's last results settle their calls.
			t.Messages, t.Outputs = chat.Messages, []turn.Output{{}}
			ask(t)
		}
	}
	return ask(*e.Turn), nil
}
