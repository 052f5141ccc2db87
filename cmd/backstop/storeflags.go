package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/pflag"

	"github.com/backstop-gateway/backstop/internal/store"
	"github.com/backstop-gateway/backstop/proxy"
)

// storeFlags says where penalties are kept, and for how long.
type storeFlags struct {
	dir      string
	redisURL string
	maxAge   time.Duration
	maxCount int
}

func (f *storeFlags) register(flags *pflag.FlagSet) {
	f.registerLocation(flags)
	flags.DurationVar(&f.maxAge, "retention-age", 30*24*time.Hour, "remove penalties and actions older than this; 0 keeps them")
	flags.IntVar(&f.maxCount, "retention-count", 50_000, "keep at most this many penalties, and as many actions; 0 keeps them all")
}

// registerLocation leaves retention off, for commands that must not trim a store.
func (f *storeFlags) registerLocation(flags *pflag.FlagSet) {
	flags.StringVar(&f.dir, "data", "", "`DIR` for the embedded store, and the outbox while Redis is down (default: the user's state folder)")
	flags.StringVar(&f.redisURL, "redis", "", "use the Redis at `URL` as the replay store; the password is BACKSTOP_REDIS_PASSWORD")
}

// config describes the store, with its files in dir and its passwords from the environment.
func (f *storeFlags) config(dir string) (config proxy.StoreConfig, err error) {
	quietRedis()
	config = proxy.StoreConfig{Dir: dir, RedisURL: f.redisURL, MaxAge: f.maxAge, MaxCount: f.maxCount}
	if config.RedisPassword, err = secret("BACKSTOP_REDIS_PASSWORD"); err == nil {
		config.SentinelPassword, err = secret("BACKSTOP_REDIS_SENTINEL_PASSWORD")
	}
	return config, err
}

// openIn opens the store without a gateway, and trims nothing from it.
func (f *storeFlags) openIn(ctx context.Context, dir string, logger *slog.Logger) (*store.Store, error) {
	config, err := f.config(dir)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, store.Options{
		Dir: dir, RedisURL: config.RedisURL, RedisPassword: config.RedisPassword, SentinelPassword: config.SentinelPassword, Logger: logger,
	})
}

// quietRedis stops go-redis from printing every failed dial. The store reports
// an outage itself, with its cause.
var quietRedis = sync.OnceFunc(logging.Disable)

// dataDir is --data, or the place where this system keeps a program's state.
func (f *storeFlags) dataDir() (string, error) {
	if f.dir != "" {
		return f.dir, nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "backstop"), nil
	}
	find, below := os.UserHomeDir, filepath.Join(".local", "state")
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		find, below = os.UserConfigDir, ""
	}
	base, err := find()
	if err != nil {
		return "", fmt.Errorf("no default data directory (%w): set --data", err)
	}
	return filepath.Join(base, below, "backstop"), nil
}
