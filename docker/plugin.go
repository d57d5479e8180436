package docker

import (
	"context"
	"path/filepath"

	"fogstorm/docker/storm"
)

// Plugin returns the jar that enforces plans, and builds it if need be. It needs no engine,
// but waits for any run to end, since building replaces files in the cache that a run uses.
func Plugin(ctx context.Context, say func(string)) ([]byte, error) {
	cache, err := CacheDir()
	if err != nil {
		return nil, err
	}
	held, err := lock(ctx, filepath.Join(cache, "lock"), say)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	home, err := storm.Install(ctx, cache, say)
	if err != nil {
		return nil, err
	}
	return storm.Plugin(home)
}
