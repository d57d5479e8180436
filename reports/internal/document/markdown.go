package document

import (
	"io"
	"regexp"
	"strings"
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
	var heading, verdict, code string
	if b.Heading != "" {
		heading = "### " + escape(b.Heading)
	}
	if b.Verdict != nil {
		verdict = "> " + escape(b.Verdict.Text)
	}
	var items []string
	for _, item := range b.Items {
		items = append(items, "- "+escape(item))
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
	if t == nil {
		return ""
	}
	var rows []string
	for i, line := range t.lines() {
		row := "|"
		for _, text := range line {
			row += " " + escapeInline(text) + " |"
		}
		if rows = append(rows, row); i == 0 {
			rows = append(rows, "|"+strings.Repeat("---|", t.Labels)+strings.Repeat("--:|", len(line)-t.Labels))
		}
	}
	return strings.Join(rows, "\n")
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
