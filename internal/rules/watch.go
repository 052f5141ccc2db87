package rules

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
)

// pollInterval is how often the folder is read. Polling sees what file events
// miss: a renamed folder, a ConfigMap's swapped link, a network file system.
const pollInterval = 200 * time.Millisecond

// Watcher keeps the last good version of a policy folder in force.
type Watcher struct {
	dir     string
	logger  *slog.Logger
	current atomic.Pointer[Policy]

	// reloading is held from reading the folder to installing it, so that an older read can't win.
	reloading sync.Mutex
	// tried is the state of the folder at the last reload, and previous at the last poll.
	tried, previous string

	mu     sync.Mutex
	status Status
	// removed is what reloads have taken out of the policy, each with the last version that had it.
	removed map[string]*Policy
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
	w := &Watcher{dir: dir, logger: logger, status: Status{LoadedAt: time.Now()}, removed: map[string]*Policy{}}
	w.tried = stateOf(loaded.Version, strayWarnings(dir))
	w.previous = w.tried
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

// Run reloads when the folder changes, until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for w.dir != "" {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.poll(false)
		}
	}
}

// Reload loads the folder at once. If that fails, the last good version stays in force.
func (w *Watcher) Reload() error {
	w.poll(true)
	return w.Status().Err
}

func (w *Watcher) poll(forced bool) {
	w.reloading.Lock()
	defer w.reloading.Unlock()
	files, err := readFolder(w.dir)
	strays := strayWarnings(w.dir)
	state := stateOf(files.version(), strays)
	if err != nil {
		state = err.Error()
	}
	// A save in progress can leave a file empty or missing, which is a valid and laxer
	// policy. So a change counts only when two reads in a row agree.
	if forced || state == w.previous && state != w.tried {
		w.reload(files, strays, err)
		w.tried = state
	}
	w.previous = state
}

func stateOf(version string, strays []settings.Warning) string { return fmt.Sprint(version, strays) }

func (w *Watcher) reload(files folder, strays []settings.Warning, err error) {
	var next *Policy
	if err == nil {
		err = recovering(func() (err error) {
			next, err = build(files, strays)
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
	next.tools.unreadable = w.Current().tools.unreadable
	for _, item := range next.lacks(w.Current()) {
		w.removed[item] = w.Current()
	}
	maps.DeleteFunc(w.removed, func(item string, had *Policy) bool { return !slices.Contains(next.lacks(had), item) })
	w.install(next, w.Current().tools.sorted())
	w.status.Reloads++
	w.status.LoadedAt = time.Now()
	w.logger.Info("policy reloaded", "version", next.Version)
	w.logWarnings(w.warnings())
}

// Warnings returns those of the version in force, and one for all that reloads have removed until it is restored or dismissed.
func (w *Watcher) Warnings() []settings.Warning {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.warnings()
}

func (w *Watcher) warnings() []settings.Warning {
	warnings := append([]settings.Warning{}, w.Current().Warnings...)
	if len(w.removed) > 0 {
		warnings = append(warnings, settings.Warning{Slip: settings.Removed, Items: slices.Sorted(maps.Keys(w.removed))})
	}
	return warnings
}

// DismissRemovals takes it that what reloads have removed was meant to go.
func (w *Watcher) DismissRemovals() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.removed)
}

// Dir returns the policy's folder, or "" for the bundled rules alone.
func (w *Watcher) Dir() string { return w.dir }

// LogWarnings logs the warnings.
func (w *Watcher) LogWarnings() { w.logWarnings(w.Warnings()) }

func (w *Watcher) logWarnings(warnings []settings.Warning) {
	for _, warning := range warnings {
		w.logger.Warn("policy warning", "warning", warning.String())
	}
}

// install logs each tool's role once, and again only if a reload changes it.
func (w *Watcher) install(next *Policy, logged []SeenTool) {
	next.tools.onNew = func(tool ToolRole) {
		if slices.ContainsFunc(logged, func(old SeenTool) bool { return old.ToolRole == tool }) {
			return
		}
		w.logger.Info("tool role", "tool", tool.Name, "role", tool.Role, "guessed", tool.Guessed, "agent", tool.Agent)
		if tool.Resembles != "" {
			w.logger.Warn("the policy names a tool that the agent doesn't offer; is it misspelt?", "named", tool.Resembles, "offered", tool.Name)
		}
	}
	next.tools.onOwnerUnchecked = func(tool ToolRole) {
		w.logger.Warn("other_customer is not fully in force", "tool", tool.Name, "agent", tool.Agent, "advice", OwnerAdvice)
	}
	next.Inherit(logged)
	w.current.Store(next)
}
