package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// folder is the content of a policy's files, by slash-separated path.
type folder map[string][]byte

// readFolder reads a user's policy. An empty dir is a policy with nothing of its own.
func readFolder(dir string) (folder, error) {
	files := folder{}
	if dir == "" {
		return files, nil
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("policy folder: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; give the folder that holds it, %s", dir, filepath.Dir(dir))
	}
	if err := files.add(os.DirFS(dir), ".", isPolicyFile); err != nil {
		return nil, fmt.Errorf("policy folder %s: %w", dir, err)
	}
	return files, nil
}

// OtherYAML lists the YAML files in a policy folder that aren't its settings, and so may be examples.
func OtherYAML(dir string) ([]string, error) {
	files := folder{}
	err := files.add(os.DirFS(dir), ".", func(name string) bool {
		extension := strings.ToLower(path.Ext(name))
		return (extension == ".yaml" || extension == ".yml") && !isSettingsFile(name)
	})
	return files.names(), err
}

// add follows symbolic links and skips hidden names. That reads a Kubernetes
// ConfigMap once, and passes over editors' swap files.
func (f folder) add(files fs.FS, dir string, wanted func(name string) bool) error {
	const deepest = 16
	if strings.Count(dir, "/") > deepest {
		return fmt.Errorf("%s is nested too deeply; does a link lead back to its own folder?", dir)
	}
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if wanted(name) {
			f[name], err = fs.ReadFile(files, name)
		} else if info, statErr := fs.Stat(files, name); statErr == nil && info.IsDir() {
			err = f.add(files, name, wanted)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isPolicyFile(name string) bool {
	return strings.EqualFold(path.Ext(name), ".rego") || isSettingsFile(name)
}

func isSettingsFile(name string) bool {
	return strings.EqualFold(name, "policy.yaml") || strings.EqualFold(name, "policy.yml")
}

func isTestFile(name string) bool { return strings.HasSuffix(strings.ToLower(name), "_test.rego") }

func (f folder) names() []string { return slices.Sorted(maps.Keys(f)) }

// version changes with anything that can change a decision, the bundled rules included.
func (f folder) version() string {
	hash := sha256.New()
	for _, files := range []folder{bundledFolder(), f} {
		for _, name := range files.names() {
			if !isTestFile(name) {
				fmt.Fprintf(hash, "%q %d\n%s", name, len(files[name]), files[name])
			}
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}
