// Package secret keeps passwords, and the layout of the user's machine, out of text that is shown or shared.
package secret

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Mask stands where a secret was.
const Mask = "***"

// Lengths in bytes. A shorter text occurs by chance, and hiding it would garble logs and data.
const (
	shortestNamed = 4 // of a value whose name says that it is a secret
	shortestValue = 6 // of any other value
	shortestPart  = 8 // of a word within a value; only a text this long is also found inside other words
)

var (
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|auth|jaas|(key|pin|pw)$`)
	constant   = regexp.MustCompile(`(?i)^(true|false|null|)$`)
	number     = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	flag       = regexp.MustCompile(`^(-[A-Za-z]|--[a-z][a-z.-]*)$`)
	javaClass  = regexp.MustCompile(`^([a-z][a-z0-9_]*\.)+[A-Z][A-Za-z$]*$`)
	plainWord  = regexp.MustCompile(`^[A-Za-z][a-z]{0,13}\.?$`)

	// urlPassword leaves out commas, which part the addresses of a list.
	urlPassword = regexp.MustCompile(`(://[^\s:/@"',]*:)[^\s"',]+@`)
	// login also finds the password of an address that has no scheme.
	login = regexp.MustCompile(`^(?:\S*?://)?[^\s:/@]*:(\S+)@`)
	// remedy matches the parts of a remedy that name what a job lacks. The user needs to see it, so only known secrets are hidden there.
	remedy = regexp.MustCompile(`add files: \{"?[\pL\d_ +-]*[./][\pL\d_ ./+-]*"?: (FILE|FOLDER)\} under import|` +
		`to give it the program [\w./+-]+, add( packages: \[[a-z0-9-]+\] under import)?`)
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// Harmless reports whether a value may be shown. Its name is that of its variable or setting, or the argument before it.
func Harmless(name, value string) bool {
	switch {
	case constant.MatchString(value):
		return true
	case secretName.MatchString(name):
		return false
	case number.MatchString(value):
		return len(value) < shortestValue || strings.HasPrefix(name, "topology.") // Storm's own settings
	}
	return flag.MatchString(value) || javaClass.MatchString(value)
}

// IsSecretField reports whether the name of a tuple's field suggests that its values are secrets. There, "key" is an everyday name.
func IsSecretField(name string) bool {
	return !strings.EqualFold(name, "key") && secretName.MatchString(name)
}

// A Set holds the texts that must not be shown. A nil Set still hides the passwords in URLs.
// A text maps to true if it is known to be a secret, as by its name, and to false if it only may be one.
type Set map[string]bool

// Add notes a value that may be a secret, and those of its words that may be one, as a
// program may print only the password out of a URL or a command. The name is as for Harmless.
func (s Set) Add(name, value string) {
	value = strings.TrimSpace(value)
	if Harmless(name, value) {
		return
	}
	named := secretName.MatchString(name)
	if len(value) >= shortestValue || named {
		s.add(value, named)
	}
	if named {
		s.AddExact(path.Clean(value)) // as the remedy for a missing file has it
	}
	for field := range strings.FieldsSeq(value) {
		s.AddLogin(field)
	}
	s.addAssigned(value)
	before := ""
	for word := range strings.FieldsFuncSeq(value, partsWords) {
		odd := len(word) >= shortestPart && !plainWord.MatchString(word)
		if !Harmless(before, word) && (odd || secretName.MatchString(before)) {
			s.add(word, named)
		}
		if attached, found := strings.CutPrefix(word, "-p"); found && len(attached) >= shortestValue { // as MySQL takes it
			s.AddExact(attached)
		}
		before = word
	}
}

// addAssigned notes the secrets in a text such as --secret-key=a/b, with their slashes.
func (s Set) addAssigned(text string) {
	before := ""
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '/' && partsWords(r) }) {
		if secretName.MatchString(before) && !Harmless(before, word) {
			s.AddExact(word)
			s.AddExact(path.Clean(word))
		}
		before = word
	}
}

func partsWords(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\"'`=,;:&?@/|<>(){}[]", r)
}

// AddWords notes a command's arguments.
func (s Set) AddWords(words []string) {
	before := ""
	for _, word := range words {
		s.Add(before, word)
		before = word
	}
}

// AddLines notes what a file of settings holds, whatever its format.
func (s Set) AddLines(text string) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			s.Add("", line)
		}
	}
}

// AddLogin notes the password in an address such as tcp://USER:PASSWORD@HOST, if it has one.
func (s Set) AddLogin(address string) {
	match := login.FindStringSubmatch(address)
	if match == nil {
		return
	}
	s.AddExact(match[1])
	if decoded, err := url.PathUnescape(match[1]); err == nil {
		s.AddExact(decoded)
	}
}

// AddExact notes a text, but not its words, in each form in which it may be printed.
func (s Set) AddExact(text string) { s.add(text, true) }

func (s Set) add(text string, known bool) {
	if len(text) < shortestNamed {
		return
	}
	inJSON := strings.TrimSuffix(strings.TrimPrefix(string(quoteJSON(text)), `"`), `"`)
	for _, form := range []string{
		text, url.QueryEscape(text), inJSON,
		strings.ReplaceAll(inJSON, "/", `\/`),  // as Storm writes JSON
		strings.ReplaceAll(text, "'", `'"'"'`), // as a Supervisor logs a worker's command
	} {
		s[form] = s[form] || known
	}
}

func quoteJSON(text string) []byte {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always can be
	return bytes.TrimSpace(quoted.Bytes())
}

// Allow forgets texts that reports show anyway, such as an operator's name that is also an argument.
func (s Set) Allow(texts ...string) {
	for _, text := range texts {
		delete(s, text)
	}
}

// Hide returns the text with Mask in place of each secret, or of several that overlap.
func (s Set) Hide(text string) string {
	at := remedy.FindStringIndex(text)
	if at == nil {
		return s.hideAll(text)
	}
	known := maps.Clone(s)
	maps.DeleteFunc(known, func(_ string, isKnown bool) bool { return !isKnown })
	return s.hideAll(text[:at[0]]) + known.hideAll(text[at[0]:at[1]]) + s.Hide(text[at[1]:])
}

func (s Set) hideAll(text string) string {
	byStart := map[string][]string{}
	for secret := range s {
		byStart[secret[:shortestNamed]] = append(byStart[secret[:shortestNamed]], secret)
	}
	var shown strings.Builder
	done := 0 // the text before this offset is written, or hidden
	for at := 0; len(s) > 0 && at+shortestNamed <= len(text); at++ {
		for _, secret := range byStart[text[at:at+shortestNamed]] {
			if !standsAt(text, at, secret) {
				continue
			}
			if at >= done {
				shown.WriteString(text[done:at] + Mask)
			}
			done = max(done, at+len(secret))
		}
	}
	return urlPassword.ReplaceAllString(shown.String()+text[done:], "${1}"+Mask+"@")
}

// standsAt reports whether the secret is at that offset of the text. A short one must be a whole word.
func standsAt(text string, at int, secret string) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	return strings.HasPrefix(text[at:], secret) && (len(secret) >= shortestPart || !inWord(at-1) && !inWord(at+len(secret)))
}

// HideInJSON is Hide for the strings in JSON, which stays JSON and keeps its numbers.
func (s Set) HideInJSON(data []byte) []byte {
	if s.Hide(string(data)) == string(data) {
		return data
	}
	hidden := map[string][]byte{} // results repeat their fields' names
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		if hidden[string(quoted)] == nil {
			var text string
			_ = json.Unmarshal(quoted, &text) // one that is malformed is left empty
			hidden[string(quoted)] = quoteJSON(s.Hide(text))
		}
		return hidden[string(quoted)]
	})
}

// HideError returns an error whose message has no secret, and which wraps err. It returns nil for nil.
func (s Set) HideError(err error) error {
	if err == nil {
		return nil
	}
	return hiddenError{s.Hide(err.Error()), err}
}

type hiddenError struct {
	message string
	cause   error
}

func (e hiddenError) Error() string { return e.message }
func (e hiddenError) Unwrap() error { return e.cause }

// elided stands for the folders that lead to a file.
const elided = ".../"

var (
	// A path may have spaces only where its end is plain: in quotes, or before the colon of a message about its file.
	delimitedPath = regexp.MustCompile(`(?m)(^|["']|\b(?:open|stat|mkdir|read|write) )(/[^\n:"']+)([:"'])`)
	barePath      = regexp.MustCompile(`(^|[\s=(]|://)(/[^\s:"'/]+/[^\s:"']*)`)
)

// Path returns a path that says nothing of the machine: from the working directory if it lies there, or else only its last name.
func Path(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	dir, _ := os.Getwd() // without one, no path lies there
	relative, err := filepath.Rel(dir, path)
	if err == nil && dir != "/" && filepath.IsLocal(relative) {
		return relative
	}
	if home, _ := os.UserHomeDir(); filepath.Clean(path) == home { // its last name is the user's
		return "~"
	}
	return elided + filepath.Base(path)
}

// HidePaths applies Path to each absolute path in a message.
func HidePaths(text string) string {
	if home, _ := os.UserHomeDir(); strings.Contains(home, " ") {
		text = strings.ReplaceAll(text, home, strings.ReplaceAll(home, " ", "_")) // so that it reads as one path
	}
	for _, pattern := range []*regexp.Regexp{delimitedPath, barePath} {
		text = pattern.ReplaceAllStringFunc(text, func(found string) string {
			match := pattern.FindStringSubmatch(found)
			return match[1] + Path(match[2]) + strings.Join(match[3:], "")
		})
	}
	return text
}

// ShortNames cuts each absolute path among the names to the fewest of its last elements that tell it from the others.
// What is left has a dot or a slash, so that it still reads as a file.
func ShortNames(names []string) []string {
	short := slices.Clone(names)
	for i, name := range names {
		for at := len(name) - 1; at > 0 && filepath.IsAbs(name); at-- {
			tail := name[at:]
			alike := func(other string) bool { return other != name && strings.HasSuffix("/"+other, "/"+tail) }
			if name[at-1] == '/' && strings.ContainsAny(tail, "./") && !slices.ContainsFunc(names, alike) {
				short[i] = tail
				break
			}
		}
	}
	return short
}
