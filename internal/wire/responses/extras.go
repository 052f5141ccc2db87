package responses

import (
	"slices"
	"strings"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
)

// extras gathers the events of audio and of shell commands, which add to no item's text or arguments.
type extras struct {
	hasAudio bool
	spoken   reading
	commands map[commandTelling]*strings.Builder
}

// commandTelling is one command as its deltas tell it, or as its "done" event does.
type commandTelling struct {
	output, command int
	done            bool
}

func (e *extras) addAudio(stage string, data jsondoc.Value) {
	e.hasAudio = e.hasAudio || stage == "delta"
	if strings.HasPrefix(stage, "transcript.") {
		e.spoken.text.WriteString(data.Get("delta").Text())
	}
}

func (e *extras) addCommand(stage string, data jsondoc.Value) {
	telling := commandTelling{data.Get("output_index").Int(), data.Get("command_index").Int(), stage == "done"}
	if e.commands == nil {
		e.commands = map[commandTelling]*strings.Builder{}
	}
	if e.commands[telling] == nil {
		e.commands[telling] = new(strings.Builder)
	}
	e.commands[telling].WriteString(data.Get("command").Text() + data.Get("delta").Text())
}

// onlyCommands reports whether the events told of no command but the given ones, which the rules will see.
func (e *extras) onlyCommands(checked []string) bool {
	for _, told := range e.commands {
		if told.Len() > 0 && !slices.Contains(checked, told.String()) {
			return false
		}
	}
	return true
}
