package draft

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/backstop-gateway/backstop/internal/rules"
)

// write adds the usable rules, their tests and the report to the folder.
func (d *Drafter) write() (summary string, _ error) {
	// The user may have edited the policy while the model was working.
	before, err := rules.ReadSource(d.Dir)
	if err != nil {
		return "", err
	}
	kept := slices.DeleteFunc(slices.Clone(d.rules), func(r *rule) bool { return !r.usable() })
	after, err := withRules(before, kept...)
	if err != nil {
		return "", err
	}
	if _, err := after.Compile(); err != nil {
		return "", fmt.Errorf("the policy with the drafted rules: %w", err)
	}
	files := map[string]string{}
	for _, r := range kept {
		files[r.testPath()] = r.tests
		if r.rego != "" {
			files[r.regoPath()] = r.rego
		}
	}
	report := "draft-report.md"
	for n := 2; d.exists(report); n++ {
		report = fmt.Sprintf("draft-report-%d.md", n)
	}
	files[report] = d.report()

	var created []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err = d.create(name, files[name]); err != nil {
			break
		}
		created = append(created, name)
	}
	if name := after.SettingsName(); err == nil && len(kept) > 0 {
		err = d.replace(name, after[name])
	}
	if err != nil {
		for _, name := range created {
			err = errors.Join(err, d.root.Remove(name))
		}
		return "", err
	}
	return d.summary(filepath.Join(d.Dir, report)), d.root.RemoveAll(answersDir)
}

// create fails if the file exists.
func (d *Drafter) create(name, content string) error {
	if err := d.root.MkdirAll(path.Dir(name), 0o750); err != nil {
		return err
	}
	file, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

// replace never leaves half of the user's file, even on a full disk.
func (d *Drafter) replace(name string, content []byte) error {
	mode := os.FileMode(0o644)
	if info, err := d.root.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a link: draft into the folder that it leads to", name)
	} else if err == nil {
		mode = info.Mode()
	}
	staged := path.Join(answersDir, name)
	if err := d.root.WriteFile(staged, content, mode); err != nil {
		return err
	}
	return d.root.Rename(staged, name)
}
