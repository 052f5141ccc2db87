package rules

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// pollInterval is how often the folder is read. Polling sees what file events
// miss: a renamed folder, a ConfigMap's swapped link, a network file system.
const pollInterval = 200 * time.Millisecond

// Watcher keeps the last good version of a policy folder in force.
type Watcher struct {
	dir     string
	logger  *slog.Logger
	current atomic.Pointer[Policy]

	mu     sync.Mutex
	status Status
}

// Status is how reloading has gone.
type Status struct {
	// Err is why the folder as it stands is not in force, or nil.
	Err      error
	LoadedAt time.Time
	// Reloads and Failures count since the start.
	Reloads, Failures int
}

// NewWatcher loads the policy in dir, or the bundled rules if dir is empty.
func NewWatcher(dir string, logger *slog.Logger) (*Watcher, error) {
	loaded, err := Load(dir)
	if err != nil {
		return nil, err
	}
	w := &Watcher{dir: dir, logger: logger, status: Status{LoadedAt: time.Now()}}
	w.install(loaded, nil)
	return w, nil
}

// Current returns the version in force. A request keeps the one that it began with.
func (w *Watcher) Current() *Policy { return w.current.Load() }

// Status reports on reloading.
func (w *Watcher) Status() Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.status
}

// Run reloads when the folder changes, or at once on a signal, until ctx ends.
func (w *Watcher) Run(ctx context.Context, signals <-chan os.Signal) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	if w.dir == "" {
		ticker.Stop()
	}
	tried := w.Current().Version
	previous := tried
	for {
		forced := false
		select {
		case <-ctx.Done():
			return
		case <-signals:
			forced = true
		case <-ticker.C:
		}
		files, err := readFolder(w.dir)
		state := files.version()
		if err != nil {
			state = err.Error()
		}
		// A save in progress can leave a file empty or missing, which is a valid and laxer
		// policy. So a change counts only when two reads in a row agree.
		if forced || state == previous && state != tried {
			w.reload(files, err)
			tried = state
		}
		previous = state
	}
}

func (w *Watcher) reload(files folder, err error) {
	var next *Policy
	if err == nil {
		err = recovering(func() (err error) {
			next, err = build(files)
			return err
		})
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.status.Err = err
	if err != nil {
		w.status.Failures++
		w.logger.Error("policy reload failed; the last good version stays in force", "version", w.Current().Version, "error", err.Error())
		return
	}
	w.install(next, w.Current().Tools())
	w.status.Reloads++
	w.status.LoadedAt = time.Now()
	w.logger.Info("policy reloaded", "version", next.Version)
}

// install logs each tool's role once, and again only if a reload changes it.
func (w *Watcher) install(next *Policy, logged []ToolRole) {
	next.tools.onNew = func(tool ToolRole) {
		if slices.Contains(logged, tool) {
			return
		}
		w.logger.Info("tool role", "tool", tool.Name, "role", tool.Role, "guessed", tool.Guessed, "agent", tool.Agent)
		if tool.Resembles != "" {
			w.logger.Warn("the policy names a tool that the agent doesn't offer; is it misspelt?", "named", tool.Resembles, "offered", tool.Name)
		}
	}
	next.inheritTools(logged)
	w.current.Store(next)
}
