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
	// Progress, if set, is written every byte that is read.
	Progress io.Writer
}

// Size adds up the files, and is -1 if one is a stream. It fails on a path that is no file.
func (f Files) Size() (int64, error) {
	var total int64
	known := true
	for _, path := range f.Paths {
		if path == "-" {
			known = false
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		} else if info.IsDir() {
			return 0, fmt.Errorf("%s is a folder; name the files in it", path)
		}
		total, known = total+info.Size(), known && info.Mode().IsRegular()
	}
	if !known {
		return -1, nil
	}
	return total, nil
}

// Entries yields the conversations of every file, in order. Those that a tracing tool wrote come last.
func (f Files) Entries() iter.Seq[Entry] {
	return threaded(func(yield func(Entry) bool) {
		for _, path := range f.Paths {
			if !f.split(path, yield) {
				return
			}
		}
	})
}

func (f Files) split(path string, yield func(Entry) bool) (more bool) {
	name, input := "stdin", f.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return yield(Entry{File: path, Line: 1, Err: err})
		}
		defer file.Close()
		name, input = path, file
	}
	if f.Progress != nil {
		input = io.TeeReader(input, f.Progress)
	}
	for entry := range Split(name, input) {
		if !yield(entry) {
			return false
		}
	}
	return true
}

// ReadTools reads a JSON array of tools in the form of any of the three APIs, or a request that has one.
func ReadTools(path string) (*turn.Toolset, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	tools, err := parseTools(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tools, nil
}

func parseTools(content []byte) (*turn.Toolset, error) {
	text, err := textfile.Clean(content)
	if err != nil {
		return nil, err
	}
	list, err := jsondoc.Parse(text)
	if err != nil {
		return nil, err
	}
	if list.Kind() == jsondoc.Object {
		list = list.Get("tools")
	}
	request := jsondoc.NewObject(jsondoc.Set("messages", []byte("[]")), jsondoc.Set("tools", list.Raw()))
	c, err := NewDecoder(Defaults{}).decode(Entry{Text: request})
	if err != nil {
		return nil, err
	} else if len(c.Whole.Tools.All()) == 0 {
		return nil, errors.New(`no tools here: want the "tools" array of a request`)
	}
	return c.Whole.Tools, nil
}
