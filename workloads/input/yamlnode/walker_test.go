package yamlnode

import (
	"errors"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

func TestAllMistakesComeAtOnceInLineOrder(t *testing.T) {
	w := &Walker{File: "f.yaml", Synonyms: map[string]string{"cores": "cpu"}}
	m, _ := w.Fields(w.Document("cores: 2\nnamez: [a]\nlit: maybe\nlit: no\n", ""), "a device", "name", "cpu", "lit", "memory")
	w.Flag(m.Get("lit"), "lit")
	w.Scalar(m.Get("name"), "name")
	m.Need("memory", "1GiB")
	want := []string{
		`f.yaml:1: unknown key "cores" in a device; did you mean "cpu"?`,
		`f.yaml:1: a device has no memory`,
		`f.yaml:2: unknown key "namez" in a device; did you mean "name"?`,
		`f.yaml:2: name must be a single value, not a list`,
		`f.yaml:3: lit "maybe" is neither true nor false`,
		`f.yaml:4: "lit" is given twice (first on line 3)`,
	}
	got := strings.Split(w.Err().Error(), "\n")
	if len(got) != len(want) {
		t.Fatalf("got %q", got)
	}
	for i := range want {
		if !strings.HasPrefix(got[i], want[i]) {
			t.Errorf("mistake %d is %q, want %q", i, got[i], want[i])
		}
	}
	if first, ok := errors.AsType[Mistake](w.Err()); !ok || first.Line != 1 {
		t.Errorf("the first mistake is %+v", first)
	}
}

func TestLaterKeyWinsWhenDuplicatesAreAllowed(t *testing.T) {
	replaced := 0
	w := &Walker{OnDuplicate: func(_, first *yaml.Node) { replaced = first.Line }}
	m, _ := w.Map(w.Document("base: &b {x: 1, y: 2}\nx: 3\nx: 4\n<<: *b\n", ""), "the file", "")
	if w.Err() != nil || replaced != 2 || m.Get("x").Value != "4" || m.Get("y").Value != "2" {
		t.Errorf("err %v, replaced line %d, x %q, y %q", w.Err(), replaced, m.Get("x").Value, m.Get("y").Value)
	}
}

func TestDocumentsThatCannotBeWalked(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":     "f:11: the file is empty; fill it",
		"a: 1\n---\nb: 2": "f:12: a second YAML document",
		"a:\n\tb: 1":      "f:12: this line is indented with a tab",
		"a: 1\nb: *c":     "f:12: the alias *c has no anchor",
		"a: &c [*c]":      "f:11: the alias *c lies inside its own anchor",
		"```yaml\na: 1\n": "f:11: this line is a Markdown code fence",
		"a: 1\nb: c: d\n": "f:12: this is not valid YAML",
	} {
		w := &Walker{File: "f", Adjust: func(m Mistake) Mistake {
			m.Line += 10
			return m
		}}
		if root := w.Document(text, "fill it"); root != nil || !strings.HasPrefix(w.Err().Error(), want) {
			t.Errorf("%q gives %v, want %q", text, w.Err(), want)
		}
	}
}
