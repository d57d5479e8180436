package yamlnode

import "strings"

// maxWordLength is the longest word, in characters, for which a correction is sought.
const maxWordLength = 100

// DidYouMean returns `did you mean "x"?` for the candidate closest to word, or the fallback if none is close.
func DidYouMean(word string, candidates []string, fallback string) string {
	if guess := Closest(word, candidates); guess != "" {
		return "did you mean " + Quote(guess) + "?"
	}
	return fallback
}

// Closest returns the candidate that word is most likely a typing error for, or "".
// Case aside, one error is allowed, and one more for every five characters.
func Closest(word string, candidates []string) string {
	typed := []rune(strings.ToLower(word))
	if len(typed) > maxWordLength {
		return ""
	}
	best := ""
	least := min(len(typed), 2+len(typed)/5)
	for _, c := range candidates {
		if d := editDistance(typed, []rune(strings.ToLower(c))); d < least {
			best, least = c, d
		}
	}
	return best
}

// editDistance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func editDistance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
