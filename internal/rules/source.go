package rules

import "slices"

// Source is a policy's files by slash-separated path, so that a change can be tried without touching the folder.
type Source map[string][]byte

// ReadSource reads the files that [Load] would.
func ReadSource(dir string) (Source, error) {
	files, err := readFolder(dir)
	return Source(files), err
}

// SettingsName is the name that the settings file has, or would have.
func (s Source) SettingsName() string {
	names := folder(s).names()
	if at := slices.IndexFunc(names, isSettingsFile); at >= 0 {
		return names[at]
	}
	return "policy.yaml"
}

// Compile is [Load] for files in memory.
func (s Source) Compile() (*Policy, error) { return build(folder(s), nil) }
