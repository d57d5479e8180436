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
	parts := []string{"# " + escape(d.Title), "**" + escape(d.Lead) + "**"}
	parts = append(parts, paragraphs(append([]Block{{Text: d.Subtitle}}, d.Blocks...), markdownBlock)...)
	for _, s := range d.Sections {
		if body := paragraphs(s.Blocks, markdownBlock); len(body) > 0 {
			parts = append(append(parts, "## "+escape(s.Title)), body...)
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n\n")+"\n")
	return err
}

func markdownBlock(b Block) []string {
	heading := words.Optional("### %s", escape(b.Heading))
	items := lists.Map(b.Items, func(item string) string { return "- " + escape(item) })
	var verdict, code string
	if b.Verdict != nil {
		verdict = "> " + escape(b.Verdict.Text)
	}
	if b.Code != "" {
		fence := "```"
		for strings.Contains(b.Code, fence) {
			fence += "`"
		}
		code = fence + "\n" + b.Code + "\n" + fence
	}
	return []string{heading, verdict, escape(b.Text), strings.Join(items, "\n"), code, markdownTable(b.Table), escape(b.Note)}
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
