package scaffold

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/backstop-gateway/backstop/internal/rules"
)

// Write creates the draft's files in dir, and returns their paths. If one exists already, it writes none.
func (d *Draft) Write(dir string) ([]string, error) {
	files := map[string]string{"policy.yaml": d.policy(), "policy.schema.json": rules.SettingsSchema, "tests/example.yaml": d.tests()}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range append([]string{"policy.yaml", "policy.yml"}, names...) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return nil, fmt.Errorf("%s exists, and init never overwrites; choose another folder", filepath.Join(dir, name))
		}
	}
	var written []string
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := create(path, files[name]); err != nil {
			return nil, err
		}
		written = append(written, path)
	}
	return written, nil
}

func create(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
