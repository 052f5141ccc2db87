// Package recording writes the file of `serve --record`, and reads it back along
// with the other logs that people have. docs/replay.md describes the formats.
package recording

import (
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/backstop-gateway/backstop/internal/guard"
)

// Writer appends one line for each outcome. It is safe for concurrent use.
type Writer struct {
	logger  *slog.Logger
	encoder encoder

	mu   sync.Mutex
	file *os.File
	// torn is set when the file ends in the middle of a line.
	torn bool
	lost int
}

// Open appends to the file at path. A new file can be read only by its owner.
func Open(path string, logger *slog.Logger) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the recording: %w", err)
	}
	return &Writer{logger: logger, encoder: encoder{newDisguise()}, file: file, torn: endsMidLine(file)}, nil
}

func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	reader, err := os.Open(file.Name())
	if err != nil {
		return true
	}
	defer reader.Close()
	var last [1]byte
	_, err = reader.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n'
}

// Record writes an outcome. A failure is logged, once until writing works again.
func (w *Writer) Record(outcome *guard.Outcome) {
	line := append(w.encoder.outcome(outcome), '\n')

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.torn {
		line = append([]byte{'\n'}, line...)
	}
	written, err := w.file.Write(line)
	if written > 0 {
		w.torn = line[written-1] != '\n'
	}
	switch {
	case err != nil:
		if w.lost++; w.lost == 1 {
			w.logger.Error("the recording can't be written, so turns are missing from it", "error", err)
		}
	case w.lost > 0:
		w.logger.Warn("the recording is being written again", "turns_missing", w.lost)
		w.lost = 0
	}
}

// Close closes the file.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.file.Close()
}
