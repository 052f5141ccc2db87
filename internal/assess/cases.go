package assess

import "embed"

//go:embed cases
var bundledCases embed.FS

// Bundled returns one of the files in cases/, by its name without the extension. All are model-written and model-labelled.
func Bundled(name string) ([]Sample, error) {
	file, err := bundledCases.Open("cases/" + name + ".jsonl")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadSamples(file)
}
