package secret

import (
	"errors"
	"io"
	"slices"
	"testing"
)

func TestHide(t *testing.T) {
	for _, c := range []struct{ name, value, text, want string }{
		{"MODE", "swordfish", "mode=swordfish, xswordfishx", "mode=***, x***x"},
		{"", "hunter2", "[hunter2, hunter23]", "[***, hunter23]"},
		{"DB_PASSWORD", "test", "the latest test", "the latest ***"},
		{"--pin", "4711", "pin 4711 at 14711 ms", "pin *** at 14711 ms"},
		{"", "48213377", "code 48213377", "code ***"},
		{"URL", "jdbc:pg://me:p%40ss@db/x?password=other", "p@ss, p%40ss or other, at db", "***, *** or ***, at db"},
		{"", "redis-server --requirepass fish", "bad password fish", "bad password ***"},
		{"", "-pswordfish", "swordfish", "***"},
		{"childopts", "-Xmx1g -Dx=Zq81-kkd0", "x is Zq81-kkd0", "x is ***"},
		{"", `a/b "c" d's`, `{"k":"a\/b \"c\" d's"} 'a/b "c" d'"'"'s' a%2Fb+%22c%22+d%27s`, `{"k":"***"} '***' ***`},
		{"", "BEGIN\nMIIEvQIBADAN\nEND", "    BEGIN\n    MIIEvQIBADAN", "    BEGIN\n    ***"},
		{"", "", "at tcp://me:p@ss@host:1,ssh://me@b", "at tcp://me:***@host:1,ssh://me@b"},

		// These would garble what they are found in.
		{"DEBUG", "1", "1 of 1", "1 of 1"},
		{"AUTH", "true", "true", "true"},
		{"MODE", "fast", "too fast", "too fast"},
		{"", "--verbose", "--verbose", "--verbose"},
		{"topology.max.spout.pending", "1000000", "1000000 ns", "1000000 ns"},
		{"", "com.example.Parser", "at com.example.Parser.run", "at com.example.Parser.run"},
		{"", "log every connection", "no connection", "no connection"},
	} {
		s := Set{}
		s.Add(c.name, c.value)
		if got := s.Hide(c.text); got != c.want {
			t.Errorf("with %s=%q, %q becomes %q, want %q", c.name, c.value, c.text, got, c.want)
		}
	}
}

func TestSecretsThatOverlapLeaveNoPartOfEither(t *testing.T) {
	s := Set{}
	s.AddWords([]string{"abcd1234", "1234wxyz"})
	if got := s.Hide("<abcd1234wxyz>"); got != "<***>" {
		t.Errorf("got %q", got)
	}
}

func TestJSONKeepsItsNumbers(t *testing.T) {
	s := Set{}
	s.AddWords([]string{"12345678", `pa"ss\word`})
	got := s.HideInJSON([]byte(`{"n":12345678,"a":"12345678","b":"is pa\"ss\\word"}`))
	if want := `{"n":12345678,"a":"***","b":"is ***"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHiddenErrorKeepsItsCause(t *testing.T) {
	s := Set{}
	s.AddLogin("me:letmein@host")
	if err := s.HideError(errors.Join(errors.New("letmein"), io.EOF)); err.Error() != "***\nEOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %q", err)
	}
}

func TestHidePaths(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	t.Setenv("HOME", "/home/Jo Doe")
	for text, want := range map[string]string{
		here + "/jobs/a.yaml:3: no":                "jobs/a.yaml:3: no",
		"/srv/my jobs/a.yaml:3: 50/s is 1/2":       ".../a.yaml:3: 50/s is 1/2",
		`cannot read "/srv/my jobs/a.jar"; retry`:  `cannot read ".../a.jar"; retry`,
		"x: open /srv/my jobs/a: no such file":     "x: open .../a: no such file",
		"2 MiB free for /home/Jo Doe/.cache/x now": "2 MiB free for .../x now",
		"at unix:///home/jo/d.sock, tcp://h:1/v/2": "at unix://.../d.sock, tcp://h:1/v/2",
		"a / b, and runs/a/b":                      "a / b, and runs/a/b",
	} {
		if got := HidePaths(text); got != want || HidePaths(got) != got {
			t.Errorf("%q becomes %q and then %q, want %q", text, got, HidePaths(got), want)
		}
	}
}

func TestShortNames(t *testing.T) {
	got := ShortNames([]string{"tuned", "/a/b/tuned", "/a/b/p.json", "/a/c/p.json", "/a/q.json", "r/s.json"})
	if want := []string{"tuned", "b/tuned", "b/p.json", "c/p.json", "q.json", "r/s.json"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
