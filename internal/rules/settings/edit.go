package settings

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/backstop-gateway/backstop/internal/profile"
	"github.com/backstop-gateway/backstop/internal/text/names"
)

// Edit is a copy of a settings file that can be changed, with its comments.
type Edit struct {
	file           *File
	document, root *yaml.Node
}

// Edit returns a copy in which each list that was read as one item is mended.
func (f *File) Edit() *Edit {
	e := &Edit{file: f, document: &yaml.Node{}}
	if yaml.Unmarshal(f.text, e.document) != nil || len(e.document.Content) == 0 || e.document.Content[0].Kind != yaml.MappingNode {
		// The file has only comments, if anything.
		e.document = &yaml.Node{Kind: yaml.DocumentNode, HeadComment: strings.Trim(string(f.text), "-\n "), Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	e.root = e.document.Content[0]
	e.mendLists(e.root)
	return e
}

func (e *Edit) mendLists(node *yaml.Node) {
	for i, child := range node.Content {
		e.mendLists(child)
		for _, w := range e.file.Warnings {
			if node.Kind == yaml.MappingNode && i%2 == 1 && w.Slip == ListAsOneItem && node.Content[i-1].Line == w.Line && node.Content[i-1].Value == w.Key && child.Kind == yaml.ScalarNode {
				*child = yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Anchor: child.Anchor, LineComment: child.LineComment}
				for _, item := range slices.DeleteFunc(slices.Clone(w.Items), func(item string) bool { return item == "" }) {
					child.Content = append(child.Content, scalar(item))
				}
			}
		}
	}
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// Set gives one of a tool's settings a value. agent is empty for the top level.
func (e *Edit) Set(agent, tool, key, value string) {
	*e.member(e.entry(agent, tool), key) = *scalar(value)
}

// AddOutcome adds to a tool's result.success or result.failure, which key names.
func (e *Edit) AddOutcome(agent, tool, key string, outcome profile.Outcome) {
	outcomes, added := e.member(e.member(e.entry(agent, tool), "result"), key), &yaml.Node{}
	_ = added.Encode(outcome) // every outcome encodes
	// An agent's list would replace the top level's.
	if inherited := child(child(e.inForce(agent, tool), "result"), key); outcomes.Kind == yaml.MappingNode && outcomes.Content == nil && inherited != nil {
		*outcomes = *expanded(inherited)
	}
	if outcomes.Kind != yaml.SequenceNode {
		earlier := *outcomes
		if *outcomes = (yaml.Node{Kind: yaml.SequenceNode}); earlier.Content != nil {
			outcomes.Content = []*yaml.Node{&earlier}
		}
	}
	added.Style, outcomes.Content = yaml.FlowStyle, append(outcomes.Content, added)
}

// entry returns a tool's own entry. A new one begins as a copy of the pattern's that it takes the place of.
func (e *Edit) entry(agent, tool string) *yaml.Node {
	under := e.root
	if agent != "" {
		under = e.member(e.member(under, "agents"), agent)
	}
	if key := e.settingsOf(agent).toolKey(tool); key != "" && !names.IsPattern(key) && names.Snake(key) == names.Snake(tool) {
		return e.member(e.member(under, "tools"), key)
	}
	// An entry at the top level would also take the place of an agent's own pattern.
	for _, name := range slices.Sorted(maps.Keys(e.file.Agents)) {
		own := child(flatten(merge(&yaml.Node{Kind: yaml.MappingNode}, child(child(e.file.root, "agents"), name))), "tools")
		if agent == "" && own != nil && child(flatten(own), e.settingsOf(name).toolKey(tool)) != nil {
			e.entry(name, tool)
		}
	}
	entry := e.member(e.member(under, "tools"), tool)
	if inherited := e.inForce(agent, tool); entry.Content == nil && inherited != nil {
		*entry = *expanded(inherited)
	}
	return entry
}

func (e *Edit) settingsOf(agent string) *Settings {
	return cmp.Or(e.file.Agents[agent], e.file.Default)
}

// inForce returns the entry that applies to a tool in the file as it was loaded, or nil.
func (e *Edit) inForce(agent, tool string) *yaml.Node {
	all := flatten(merge(e.file.root, child(child(e.file.root, "agents"), agent)))
	if tools := child(all, "tools"); tools != nil {
		return child(flatten(tools), e.settingsOf(agent).toolKey(tool))
	}
	return nil
}

// member returns a mapping's value under a key, and adds an empty mapping if there is none. The value is
// the mapping's own, so that changing it changes nothing that shares an anchor with it.
func (e *Edit) member(mapping *yaml.Node, key string) *yaml.Node {
	at := keyIndex(mapping, key)
	if at < 0 {
		inherited := cmp.Or(child(flatten(mapping), key), &yaml.Node{Kind: yaml.MappingNode})
		at, mapping.Content = len(mapping.Content), append(mapping.Content, scalar(key), expanded(inherited))
	} else if value := mapping.Content[at+1]; value.Tag == "!!null" {
		mapping.Content[at+1] = &yaml.Node{Kind: yaml.MappingNode}
	} else if value.Kind == yaml.AliasNode {
		mapping.Content[at+1] = expanded(value)
	} else if value.Anchor != "" {
		spellOut(e.root, value)
	}
	return mapping.Content[at+1]
}

// spellOut replaces each alias of anchored with a copy of it.
func spellOut(node, anchored *yaml.Node) {
	for i, inner := range node.Content {
		if inner.Alias == anchored {
			node.Content[i] = expanded(anchored)
		}
		spellOut(inner, anchored)
	}
}

// expanded copies a value, with its aliases spelt out.
func expanded(node *yaml.Node) *yaml.Node {
	node = resolve(node)
	copied := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value, Style: node.Style}
	if node.Kind == yaml.MappingNode {
		node = flatten(node)
	}
	for _, inner := range node.Content {
		copied.Content = append(copied.Content, expanded(inner))
	}
	return copied
}

// String returns the whole file.
func (e *Edit) String() string {
	var written strings.Builder
	encoder := yaml.NewEncoder(&written)
	encoder.SetIndent(2)
	_ = errors.Join(encoder.Encode(e.document), encoder.Close()) // it was parsed as YAML
	return written.String()
}
