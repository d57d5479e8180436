package document

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
)

// textWidth is where sentences wrap, in a terminal's columns. Tables and commands do not wrap.
const textWidth = 100

// WriteText sets the document for a terminal.
func (d Document) WriteText(w io.Writer) error {
	parts := append([]string{wrap(d.Title+": "+d.Lead, "", "")}, paragraphs(d.Blocks, textBlock)...)
	for _, s := range d.Sections {
		if body := paragraphs(s.Blocks, textBlock); len(body) > 0 {
			title := oneLine(s.Title)
			parts = append(append(parts, title+"\n"+strings.Repeat("-", uniseg.StringWidth(title))), body...)
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n\n")+"\n")
	return err
}

func textBlock(b Block) []string {
	var verdict string
	if b.Verdict != nil {
		verdict = b.Verdict.Text
	}
	items := lists.Map(b.Items, func(item string) string { return wrap(item, "- ", "  ") })
	return []string{
		wrap(words.Optional("%s: ", b.Heading)+b.Text, "", ""), wrap(verdict, "", ""), strings.Join(items, "\n"),
		indented(b.Code), textTable(b.Table), wrap(b.Note, "", ""),
	}
}

// wrap breaks text between words. The first line starts with first, and the others with rest.
func wrap(text, first, rest string) string {
	var b strings.Builder
	width := 0
	for i, word := range strings.Fields(oneLine(text)) {
		gap, length := " ", uniseg.StringWidth(word)
		switch {
		case i == 0:
			gap, width = first, len(first)
		case width+1+length > textWidth:
			gap, width = "\n"+rest, len(rest)
		default:
			width++
		}
		b.WriteString(gap + word)
		width += length
	}
	return b.String()
}

func textTable(t *Table) string {
	if t.Empty() {
		return ""
	}
	lines, widths := t.lines(), make([]int, len(t.Heading))
	for _, line := range lines {
		for i, text := range line {
			widths[i] = max(widths[i], uniseg.StringWidth(oneLine(text)))
		}
	}
	var rows []string
	for _, line := range lines {
		var row strings.Builder
		for i, text := range line {
			text = oneLine(text)
			row.WriteString(text + strings.Repeat(" ", widths[i]-uniseg.StringWidth(text)+3))
		}
		rows = append(rows, strings.TrimRight(row.String(), " "))
	}
	return strings.Join(rows, "\n")
}
