package scenario

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"
)

const maxFileSize = 32 << 20 // bytes; the resolved form of the largest fleet fits

// plainText undoes what editors and web pages do to a file: other line ends,
// and spaces that YAML does not take for spaces.
var plainText = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u2007", " ", "\u202f", " ")

// text decodes a file as UTF-8, UTF-16 or Windows-1252, which covers Latin-1.
func (p *parser) text(data []byte) (string, bool) {
	if len(data) > maxFileSize {
		p.failAt(1, "the file is over %d MiB, too large for a scenario or a Fogify file; check that it is the right file", maxFileSize>>20)
		return "", false
	}
	var err error
	switch data = bytes.TrimPrefix(data, []byte("\ufeff")); {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		data, err = utf.UTF16(utf.LittleEndian, utf.ExpectBOM).NewDecoder().Bytes(data)
	case !utf8.Valid(data):
		data, err = charmap.Windows1252.NewDecoder().Bytes(data)
		p.warnings = append(p.warnings, "the file is not UTF-8, and was read as Latin-1 (Windows-1252); save it as UTF-8 if names look wrong")
	}
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		p.failAt(1, "the file is binary, UTF-32, or UTF-16 without a byte-order mark; save it as UTF-8 text")
		return "", false
	}

	// DOS tools end a file with Ctrl-Z.
	text := strings.TrimSuffix(plainText.Replace(string(data)), "\x1a")
	if i := strings.IndexFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && isControl(r) }); i >= 0 {
		r, _ := utf8.DecodeRuneInString(text[i:])
		p.failAt(1+strings.Count(text[:i], "\n"), "this line has the invisible character %U; delete it, or type the line again", r)
		return "", false
	}
	return text, true
}

// isControl reports whether r breaks a line, reorders it or hides in it.
func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) || r == '\u200b' || r == '\ufeff'
}
