package recording

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/backstop-gateway/backstop/internal/jsondoc"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
	"github.com/backstop-gateway/backstop/internal/turn"
)

// Files are logs to read, one after another. The path "-" is Stdin.
type Files struct {
	Paths []string
	Stdin io.Reader
}

// Check fails on a path that is no file.
func (f Files) Check() error {
	for _, path := range f.Paths {
		if info, err := os.Stat(path); path != "-" && err != nil {
			return err
		} else if path != "-" && info.IsDir() {
			return fmt.Errorf("%s is a folder; name the files in it", path)
		}
	}
	return nil
}

// Entries yields the conversations of every file, in order. A tracing tool's rows
// may come in any order, so they are held to the end, and their conversations come last.
func (f Files) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		held := &heldRows{texts: map[string]string{}}
		for _, path := range f.Paths {
			for entry := range f.split(path) {
				entry = entry.parsed()
				if spans, traced := spansIn(entry.root); traced {
					held.add(entry, spans)
				} else if !yield(entry) {
					return
				}
			}
		}
		for _, entry := range held.entries() {
			if !yield(entry) {
				return
			}
		}
	}
}

func (f Files) split(path string) iter.Seq[Entry] {
	if path == "-" {
		return Split("stdin", f.Stdin)
	}
	return func(yield func(Entry) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(Entry{File: path, Line: 1, Err: err})
			return
		}
		defer file.Close()
		Split(path, file)(yield)
	}
}

// ReadTools reads a JSON array of tools in the form of any API, or a request that has one.
func ReadTools(path string) (*turn.Toolset, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if text, err = textfile.Clean(text); err != nil {
		return nil, err
	}
	list, err := jsondoc.Parse(text)
	if err != nil {
		return nil, err
	}
	c, _, err := request{tools: firstFilled(requestOf(list).tools, list), list: messageList{Value: array()}}.read(jsondoc.Value{})
	if err != nil || len(c.Whole.Tools.All()) == 0 {
		return nil, errors.Join(errors.New(`no tools here: want the "tools" array of a request`), err)
	}
	return c.Whole.Tools, nil
}
