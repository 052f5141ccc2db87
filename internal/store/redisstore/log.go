package redisstore

import (
	"strings"

	"github.com/backstop-gateway/backstop/internal/store/contract"
)

// Log is an ordered, indexed set of records.
//
// They live in one stream per agent, and so in many cluster slots. The index
// that orders them across agents shares a single slot. No script can span both:
// a record enters its stream and then the index, each step safe to repeat, and
// the caller repeats them until both are done. Finish does so for a caller that died.
type Log struct {
	store *Store
	// name ends the key of each stream, and ids that of its hash of record id → stream id.
	name, ids string
}

// The parts of a log's index.
const (
	clockKey      = "clock"      // the last position or revision given out
	summariesKey  = "entries"    // hash: id → summary
	labelsKey     = "labels"     // hash: id → label
	agentsKey     = "agents"     // sorted set: agent by revision
	timesKey      = "times"      // sorted set: id by the record's time
	unfinishedKey = "unfinished" // hash: id → unfinishedWrite
)

func (l *Log) key(part string) string { return "backstop:index:{" + l.name + "}:" + part }

// termKey is a sorted set of ids by position.
func (l *Log) termKey(term contract.Term) string { return l.key("by:" + string(term)) }

// A brace in an agent's name would move the key's hash tag.
var tagEscaper = strings.NewReplacer("%", "%25", "{", "%7B", "}", "%7D")

// streamKeys are an agent's stream and its hash of ids.
func (l *Log) streamKeys(agent string) []string {
	prefix := "backstop:{" + tagEscaper.Replace(agent) + "}:"
	return []string{prefix + l.name, prefix + l.ids}
}

func (l *Log) indexKeys(summary contract.Summary) (keys []string) {
	for _, part := range []string{clockKey, summariesKey, labelsKey, agentsKey, timesKey, unfinishedKey} {
		keys = append(keys, l.key(part))
	}
	keys = append(keys, l.termKey(contract.AgentTerm(summary.Agent)))
	for _, term := range summary.Terms() {
		keys = append(keys, l.termKey(term))
	}
	return keys
}
