// Package words builds sentences from numbers, lists and optional clauses.
package words

import (
	"fmt"
	"strings"
)

// Count returns a number with its noun, whose plural is regular.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins phrases, as in "a, b and c".
func List(parts []string) string {
	if n := len(parts); n > 1 {
		return strings.Join(parts[:n-1], ", ") + " and " + parts[n-1]
	}
	return strings.Join(parts, "")
}

// If returns the text if it applies, and otherwise "".
func If(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

// Optional puts a text into a format that has one %s. If the text is empty, so is the result.
func Optional(format, text string) string { return When(text != "", format, text) }

// When is If for a text that has a format.
func When(applies bool, format string, args ...any) string {
	return If(applies, fmt.Sprintf(format, args...))
}
