package flux

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

const blanks = " \t\f"

var (
	property = regexp.MustCompile(`^((?:[^\\=: \t\f]|\\.)*)[ \t\f]*[=:]?[ \t\f]*(.*)$`)
	escape   = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\.`)
	escapes  = map[string]string{"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
)

// ReadProperties reads a file in the format of java.util.Properties.
func ReadProperties(file File) (map[string]string, error) {
	if len(file.Text) > MaxSize {
		return nil, place{file.Name, 1}.errorf("the file is over %d MiB; check that it is the right file", MaxSize>>20)
	}
	properties := map[string]string{}
	var entry strings.Builder
	for i, line := range strings.Split(file.Text+"\n", "\n") {
		line = strings.TrimLeft(line, blanks)
		if entry.Len() == 0 && (line == "" || line[0] == '#' || line[0] == '!') {
			continue
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			entry.WriteString(line[:len(line)-1]) // it goes on in the next line
			continue
		}
		m := property.FindStringSubmatch(entry.String() + line)
		entry.Reset()
		key, keyOK := unescape(m[1])
		value, valueOK := unescape(m[2])
		if !keyOK || !valueOK {
			return nil, place{file.Name, i + 1}.errorf(`\u lacks its four hexadecimal digits; ` +
				`write a backslash, as in a Windows path, as \\`)
		}
		properties[key] = value
	}
	return properties, nil
}

func unescape(text string) (plain string, ok bool) {
	ok = true
	plain = escape.ReplaceAllStringFunc(text, func(sequence string) string {
		if letter := sequence[1:]; letter[0] != 'u' {
			return cmp.Or(escapes[letter], letter)
		}
		var units []uint16
		for digits := range strings.SplitSeq(sequence[2:], `\u`) {
			unit, err := strconv.ParseUint(digits, 16, 16)
			units = append(units, uint16(unit))
			ok = ok && err == nil
		}
		return string(utf16.Decode(units))
	})
	return plain, ok
}

var (
	listItem       = regexp.MustCompile(`^(.+)\[(\d+)]$`)
	anyPlaceholder = regexp.MustCompile(`\$\{[^{}]*}`)
)

// placeholder finds a line's ${NAME} as Flux's greedy pattern does: from the last "${" that can be closed, to the last "}".
func placeholder(line string) (name string, found bool) {
	end := strings.LastIndex(line, "}")
	start := strings.LastIndex(line[:max(end-1, 0)], "${")
	if start < 0 {
		return "", false
	}
	return line[start+2 : end], true
}

// fill substitutes properties and variables in the text, before it is YAML. Like Flux, it fills in one name a line.
func (p *parser) fill(text string, o Options) (string, error) {
	var filled strings.Builder
	for i, line := range strings.Split(text, "\n") {
		at := place{p.File, i + 1}
		tooLarge := func() error {
			return at.errorf("the file is over %d MiB here, too large for Flux; check that it and its properties are the right files",
				MaxSize>>20)
		}
		if name, found := placeholder(line); found {
			value, why := o.lookUp(name)
			whole := "${" + name + "}"
			if why == "" {
				if _, more := placeholder(strings.ReplaceAll(line, whole, "")); more {
					why = "Flux fills in only the last ${...} of a line; give each a line of its own"
				}
				if strings.Count(line, whole)*len(value) > MaxSize {
					return "", tooLarge()
				}
				line = strings.ReplaceAll(line, whole, value)
			}
			if code, _, _ := strings.Cut(" "+line, " #"); why != "" && strings.Contains(code, "${") {
				p.unfilled[at.line] = why
				if p.masks {
					line = anyPlaceholder.ReplaceAllLiteralString(line, unfilledMask)
				}
			}
		}
		if i > 0 {
			filled.WriteByte('\n')
		}
		filled.WriteString(line)
		if filled.Len() > MaxSize {
			return "", tooLarge()
		}
		for range 1 + strings.Count(line, "\n") {
			p.lines = append(p.lines, at.line)
		}
	}
	return filled.String(), nil
}

// lookUp returns the value of ${name}, or why it has none.
func (o Options) lookUp(name string) (value, why string) {
	if short, _, cut := strings.Cut(name, "}"); cut {
		return "", fmt.Sprintf(`Flux takes all up to the line's last "}" for the name of ${%.80s}, and so fills in nothing; `+
			`move the other "}" to another line`, short)
	}
	if variable, isEnv := strings.CutPrefix(name, "ENV-"); isEnv && variable != "" {
		if value, found := o.Env[variable]; found {
			return value, ""
		}
		return "", fmt.Sprintf("${%.80s} has no value; set %.80s in import.env", name, variable)
	}
	property, index := name, ""
	if m := listItem.FindStringSubmatch(name); m != nil {
		property, index = m[1], m[2]
	}
	value, found := o.Properties[property]
	if !found {
		return "", fmt.Sprintf("${%.80s} has no value; set %.80s in a properties file, and name that in import.properties", name, property)
	} else if index == "" {
		return value, ""
	}
	// Flux drops the first and last character of the list, and of the item, whatever they are.
	inner := func(text string) string {
		if runes := []rune(text); len(runes) >= 2 {
			return string(runes[1 : len(runes)-1])
		}
		return ""
	}
	items := strings.Split(inner(value), ",")
	if i, err := strconv.Atoi(index); err == nil && i < len(items) && len(strings.TrimSpace(items[i])) >= 2 {
		return inner(strings.TrimSpace(items[i])), ""
	}
	return "", fmt.Sprintf(`the property %.80s has no item %.80s; write it like ["a", "b"], and count from 0`, property, index)
}
