package rules

import (
	"sync"

	embedded "github.com/backstop-gateway/backstop/policy"
)

var (
	// SettingsSchema is the JSON Schema of policy.yaml, for editors.
	SettingsSchema = embeddedText("policy.schema.json")
	// inputSchema lets the compiler reject a misspelt field, which at run time would only be undefined.
	inputSchema = embeddedText("input.schema.json")
)

var bundledFolder = sync.OnceValue(func() folder {
	files := folder{}
	if err := files.add(embedded.Files, "bundled", isPolicyFile); err != nil {
		panic(err) // embedded files are always readable
	}
	return files
})

func embeddedText(name string) string {
	content, err := embedded.Files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(content)
}
