package document

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
)

// WriteMarkdown sets the document as GitHub's Markdown.
func (d Document) WriteMarkdown(w io.Writer) error {
	opening := []string{"# " + escape(d.Title), "**" + escape(d.Lead) + "**", escape(d.Subtitle)}
	return d.writeParagraphs(w, opening, func(title string) string { return "## " + escape(title) }, markdownBlock)
}

func markdownBlock(b Block) []string {
	items := lists.Map(b.Items, func(item string) string { return "- " + escape(item) })
	fence := "```"
	for strings.Contains(b.Code, fence) {
		fence += "`"
	}
	return []string{
		words.Optional("### %s", escape(b.Heading)), words.Optional("> %s", escape(b.Good+b.Bad)), escape(b.Text),
		strings.Join(items, "\n"), words.Optional(fence+"\n%s\n"+fence, b.Code), markdownTable(b.Table), escape(b.Note),
	}
}

func markdownTable(t *Table) string {
	if t.Empty() {
		return ""
	}
	rows := lists.Map(t.lines(), func(line []string) string { return "| " + strings.Join(lists.Map(line, escapeInline), " | ") + " |" })
	alignment := "|" + strings.Repeat("---|", t.Labels) + strings.Repeat("--:|", len(t.Heading)-t.Labels)
	return strings.Join(slices.Insert(rows, 1, alignment), "\n")
}

var (
	markup     = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#$@]")
	bareLink   = regexp.MustCompile(`(?i)www\.|://`)
	listMarker = regexp.MustCompile(`^(\d+)([.)] )|^([-+=])`)
)

// escapeInline puts a backslash before whatever could start markup within a line.
func escapeInline(text string) string {
	text = markup.ReplaceAllString(strings.TrimSpace(oneLine(text)), `\$0`)
	return bareLink.ReplaceAllStringFunc(text, func(link string) string {
		at := strings.IndexAny(link, ".:")
		return link[:at] + `\` + link[at:]
	})
}

// escape is escapeInline for text that starts a line.
func escape(text string) string {
	return listMarker.ReplaceAllString(escapeInline(text), `$1\$2$3`)
}
