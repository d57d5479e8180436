package secret

import (
	"encoding/json"
	"html"
	"regexp"
	"strings"
)

const (
	// nameInData matches the end of a secret's name. It is stricter than secretName, as data has names such as author and passengers.
	nameInData = `(?:(?i:(?:passw(?:or)?d|passphrase|secret[_.-])[\w.-]*|pwd|secret|token|credentials?|jaas\.config|` +
		`(?:\b|_|db)(?:pass|auth)|(?:[_.-]|api|access|secret|private)key)|[a-z](?:Key|Pass))`
	quotedValue = `"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`
)

var (
	// namedValue matches NAME: VALUE and NAME=VALUE, with or without quotes, and XML's name="NAME" value="VALUE".
	namedValue = regexp.MustCompile(nameInData + `(?:["']?[ \t]*[:=][ \t]*|["']\s+value=)(` + quotedValue + `|[^\s"'<{\[]+)`)
	// namedElement matches <NAME>VALUE, <entry key="NAME">VALUE and <name>NAME</name><value>VALUE.
	namedElement = regexp.MustCompile(nameInData + `(?:</name>\s*<value|["'])?>(?:\s*<!\[CDATA\[(.*?)]]>|([^<]+)</)`)
)

// AddNamed notes the values that a text has under the names of secrets, and the passwords in its URLs. The text may be data.
func (s Set) AddNamed(text string) {
	add := func(value string) {
		s.Add("password", value)
		s.Add("password", html.UnescapeString(value))
	}
	for _, match := range namedValue.FindAllStringSubmatch(text, -1) {
		switch value := match[1]; value[0] {
		case '"', '\'':
			inner := value[1 : len(value)-1]
			add(inner)
			if json.Unmarshal([]byte(value), &inner) == nil {
				add(inner)
			}
		default:
			add(strings.TrimRight(value, ",;}]"))
			if end := strings.IndexAny(value, ",;&"); end > 0 { // Another setting may follow.
				add(value[:end])
			}
		}
	}
	for _, match := range namedElement.FindAllStringSubmatch(text, -1) {
		add(match[1] + match[2])
	}
	for _, address := range urlPassword.FindAllString(text, -1) {
		s.AddLogin(address)
	}
}
