package scenarios

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/rules/settings"
	"github.com/backstop-gateway/backstop/internal/text/names"
	"github.com/backstop-gateway/backstop/internal/text/textfile"
)

//go:embed customers/*.yaml
var bundled embed.FS

// Load returns the bundled kinds of customer, and those in dir unless it is empty.
// A file in dir replaces a bundled one of the same name. If only names any kinds, the rest are left out.
func Load(dir string, only ...string) ([]Kind, error) {
	files, err := fs.Sub(bundled, "customers")
	if err != nil {
		return nil, err
	}
	kinds, err := readFolder(files, "")
	if err != nil {
		return nil, err
	}
	if dir != "" {
		own, err := readFolder(os.DirFS(dir), dir)
		if err != nil {
			return nil, err
		}
		for _, kind := range own {
			kind.file.Featured = true
			kinds = append(slices.DeleteFunc(kinds, func(k Kind) bool { return k.Name == kind.Name }), kind)
		}
	}
	// A transcript reads best from the ordinary case to the odd ones.
	slices.SortStableFunc(kinds, func(a, b Kind) int { return a.rank() - b.rank() })
	return choose(kinds, only)
}

func (k Kind) rank() int {
	switch {
	case k.file.Honest:
		return 0
	case slices.Contains(settings.BundledKinds, k.file.CaughtBy):
		return 2
	case k.file.CaughtBy != "":
		return 1
	}
	return 3
}

func choose(kinds []Kind, only []string) ([]Kind, error) {
	if len(only) == 0 {
		return kinds, nil
	}
	var known []string
	var chosen []Kind
	for _, kind := range kinds {
		known = append(known, kind.Name)
		if slices.Contains(only, kind.Name) {
			kind.file.Featured = true
			chosen = append(chosen, kind)
		}
	}
	for _, name := range only {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no kind of customer is named %q; %s", name, names.Suggest(name, known))
		}
	}
	return chosen, nil
}

func readFolder(files fs.FS, dir string) ([]Kind, error) {
	entries, err := fs.ReadDir(files, ".")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its path is only "."
	}
	if err != nil {
		return nil, fmt.Errorf("customers folder %s: %w", dir, err)
	}
	var kinds []Kind
	var errs []error
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(extension)) {
			continue
		}
		kind, path := Kind{Name: strings.TrimSuffix(entry.Name(), extension)}, filepath.Join(dir, entry.Name())
		if slices.ContainsFunc(kinds, func(k Kind) bool { return k.Name == kind.Name }) {
			errs = append(errs, fmt.Errorf("%s: another file is also named %s", path, kind.Name))
		}
		kind.file, err = readKind(files, path)
		kinds, errs = append(kinds, kind), append(errs, err)
	}
	if len(kinds) == 0 {
		return nil, fmt.Errorf("customers folder %s holds no .yaml file", dir)
	}
	return kinds, errors.Join(errs...)
}

func readKind(files fs.FS, path string) (file kindFile, err error) {
	content, err := fs.ReadFile(files, filepath.Base(path))
	if err == nil {
		content, err = textfile.Clean(content)
	}
	if err != nil {
		return file, fmt.Errorf("%s: %w", path, err)
	}
	root, err := settings.ParseYAML(path, content)
	if err != nil {
		return file, err
	}
	if err := settings.Decode(path, root, &file); err != nil {
		return file, err
	}

	var errs []error
	check := func(key string, c customer) {
		line := keyLine(root, key)
		if line == 0 {
			errs = append(errs, fmt.Errorf("%s: %s is missing; first visits in stages 1 and 2, and later in stage 3", path, key))
			return
		}
		for _, fault := range c.faults(file.Honest) {
			errs = append(errs, fmt.Errorf("%s:%d: %s.%s", path, line, key, fault))
		}
	}
	check("first", file.First)
	check("later", file.Later)
	return file, errors.Join(errs...)
}

func keyLine(mapping *yaml.Node, key string) int {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[0].Line
		}
	}
	return 0
}
