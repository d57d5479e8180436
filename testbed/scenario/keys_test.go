package scenario

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/keys.md")

const keysPageHead = `# Scenario keys

These are all the keys of a scenario file. Required keys are in bold, and a flag is ` + "`true` or `false`" + `.
A single value may stand for a list of one. Paths are relative to the scenario file.
Times have a unit such as ms or s, sizes B, MiB or GiB, bandwidths kbit or Mbit, and rates /s or /min.

<!-- Generated from the tables of keys: go test ./testbed/scenario -run KeysPage -update -->
`

// kindInWords says what values a schema allows.
func kindInWords(s schema) string {
	var words []string
	for _, a := range s.alternatives() {
		switch {
		case a.limits != "" && a.AnyOf == nil:
			words = append(words, a.limits)
		case slices.Contains(a.Enum, any(true)):
			words = append(words, "flag")
		case a.Enum != nil && a.Enum[0] != 0:
			for _, word := range a.Enum {
				words = append(words, fmt.Sprintf("`%v`", word))
			}
		case a.Items != nil:
			words = append(slices.DeleteFunc(words, func(word string) bool { return word == "text" }), "list")
		case a.Others != nil:
			words = append(words, "map")
		case slices.Contains(a.Type, "integer"):
			words = append(words, "number")
		case a.Type != nil && a.Type[0] != "null":
			words = append(words, "text")
		}
	}
	return strings.Join(slices.Compact(words), ", ")
}

// innerKeys returns the keys of the maps that a value may be or hold.
func innerKeys(s schema) (keys table) {
	for _, a := range s.alternatives() {
		keys = append(keys, a.keys...)
		if a.Items != nil {
			keys = append(keys, innerKeys(*a.Items)...)
		}
		if value, ok := a.Others.(schema); ok {
			keys = append(keys, innerKeys(value)...)
		}
	}
	return keys
}

// A keysPage describes each key once. Where another map has it too, it names the table that describes it.
type keysPage struct {
	strings.Builder
	described map[[2]string]string // the table's path, by the key's name and description
}

func (p *keysPage) add(path string, keys table) {
	var own table
	var rows, shared []string
	other := ""
	for _, k := range keys {
		id := [2]string{k.name, k.about}
		if first, known := p.described[id]; known && first == path {
			continue
		} else if known && k.example == "" {
			shared = append(shared, "`"+k.name+"`")
			other = first
			continue
		}
		p.described[id] = path
		own = append(own, k)
		name := "`" + k.name + "`"
		if k.example != "" {
			name = "**" + name + "**"
		}
		rows = append(rows, fmt.Sprintf("|%s|%s|%s|%s|\n", name, kindInWords(k.schema), k.fallback, k.about))
	}
	fmt.Fprintf(p, "\n## %s\n", path)
	if shared != nil {
		fmt.Fprintf(p, "\nIt takes %s, as in `%s`.\n", strings.Join(shared, ", "), other)
	}
	if rows != nil {
		fmt.Fprintf(p, "\n|Key|Value|Default|Meaning|\n|---|---|---|---|\n%s", strings.Join(rows, ""))
	}
	for _, k := range own {
		if inner := innerKeys(k.schema); inner != nil {
			p.add(strings.TrimPrefix(path+"."+k.name, "scenario."), inner)
		}
	}
}

func TestKeysPageIsCurrent(t *testing.T) {
	t.Parallel()
	const file = "../../docs/keys.md"
	page := keysPage{described: map[[2]string]string{}}
	page.WriteString(keysPageHead)
	page.add("scenario", scenarioKeys(&Scenario{}))
	if *update {
		if err := os.WriteFile(file, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(file); err != nil || string(text) != page.String() {
		t.Errorf("%s is stale (%v); run this test with -update", file, err)
	}
}
