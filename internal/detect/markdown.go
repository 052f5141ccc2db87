package detect

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// dialects are the two ways in which widgets read Markdown: as CommonMark, and with tables but no HTML.
// Each shows something that the other hides. For example, only the second finds an image inside a <div>.
var dialects = sync.OnceValue(func() []goldmark.Markdown {
	readsHTML := func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewRawHTMLParser()
	}
	withoutHTML := parser.NewParser(
		parser.WithBlockParsers(slices.DeleteFunc(parser.DefaultBlockParsers(), readsHTML)...),
		parser.WithInlineParsers(slices.DeleteFunc(parser.DefaultInlineParsers(), readsHTML)...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)
	unfiltered := goldmark.WithRendererOptions(html.WithUnsafe())
	return []goldmark.Markdown{goldmark.New(unfiltered), goldmark.New(goldmark.WithParser(withoutHTML), goldmark.WithExtensions(extension.Table), unfiltered)}
})

// tooTangled reports whether a reply would hold up the parser, whose work on a line
// is the line's length times the number of links in it and of lists and quotes around it.
func tooTangled(reply string) bool {
	const mostWork = 1 << 25
	work := 0
	for line := range strings.Lines(reply) {
		nesting := len(line) - len(strings.TrimLeft(line, " \t>-*+.)0123456789"))
		work += len(line) * (strings.Count(line, "](") + nesting)
	}
	return work > mostWork
}

// renderings returns the HTML that widgets may make of a reply. That includes the reply itself without
// its code, since a browser accepts tags that Markdown doesn't, such as <svg/onload=…>.
func renderings(reply string) (pages [][]byte) {
	source := []byte(reply)
	for _, dialect := range dialects() {
		document := dialect.Parser().Parse(text.NewReader(source))
		var page bytes.Buffer
		_ = dialect.Renderer().Render(&page, source, document) // a Buffer never fails
		pages = append(pages, page.Bytes(), blankCode([]byte(reply), document))
	}
	return pages
}

// withoutCode returns a reply with spaces in place of the code in its fences and spans.
func withoutCode(reply string) string {
	if tooTangled(reply) {
		return reply
	}
	source := []byte(reply)
	return string(blankCode(source, dialects()[1].Parser().Parse(text.NewReader(source))))
}

func blankCode(source []byte, document ast.Node) []byte {
	blank := func(code text.Segment) { copy(source[code.Start:], bytes.Repeat([]byte(" "), code.Stop-code.Start)) }
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		if words, isText := node.(*ast.Text); isText && node.Parent().Kind() == ast.KindCodeSpan {
			blank(words.Segment)
		} else if node.Kind() == ast.KindFencedCodeBlock {
			for i := range node.Lines().Len() {
				blank(node.Lines().At(i))
			}
		}
		return ast.WalkContinue, nil
	})
	return source
}
