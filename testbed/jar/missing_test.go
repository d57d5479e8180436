package jar

import (
	"strings"
	"testing"

	"fogstorm/reports/secret"
)

func TestRemedyNamesWhatIsMissing(t *testing.T) {
	const notFound, shell = "java.io.FileNotFoundException: ", `java.io.IOException: Cannot run program "`
	for text, want := range map[string]string{
		notFound + "./data/a.csv (No such file or directory)\n\tat java.base/java.io.FileInputStream.open0": "files: {data/a.csv: FILE}",
		notFound + "/var/out/a.log (No such file or directory)\n\tat java.base/java.io.FileOutputStream.o":  "files: {/var/out: FOLDER}",
		"Caused by: java.nio.file.NoSuchFileException: /run/fogstorm/worker81/my model\n\tat a":             `files: {"my model": FILE}`,
		"java.lang.RuntimeException: The input path /data/sensors.dat does not exists":                      "files: {/data/sensors.dat: FILE}",
		shell + `python" (in directory "/run/x"): error=2, No such file or directory`:                       "packages: [python-is-python3]",
		shell + `ffmpeg": Exec failed, error: 2 (No such file or directory)`:                                "files: {/usr/local/bin/ffmpeg: FILE}",
		"python3: can't open file '/run/fogstorm/storm/x/resources/split.py': [Errno 2]":                    "files: {resources/split.py: FILE}",
		"FileNotFoundError: [Errno 2] No such file or directory: 'model.pkl'":                               "files: {resources/model.pkl: FILE}",
		"ModuleNotFoundError: No module named 'numpy'":                                                      "python3-numpy",
		notFound + "/etc/shadow (Permission denied)":                                                        "",
		shell + `./run": error=13, Permission denied`:                                                       "",
	} {
		if got := RemedyIn(text); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestRemedyShowsAnArgumentOnlyIfItLooksLikeAPath(t *testing.T) {
	for argument, want := range map[string]string{"/data/sensors.dat": "{/data/sensors.dat: FILE}", "hunter2hunter2": "{***: FILE}"} {
		secrets := secret.Set{}
		secrets.Add("", argument)
		if got := secrets.Hide(RemedyIn("java.nio.file.NoSuchFileException: " + argument)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRemedyShowsAProgramThatTheJobsCodeNames(t *testing.T) {
	secrets := secret.Set{}
	secrets.AddWords([]string{"python3", "ffmpeg"})
	for _, program := range []string{"python3", "ffmpeg"} {
		if got := secrets.Hide(RemedyIn(`Cannot run program "` + program + `": error=2, No such file`)); strings.Count(got, program) != 2 {
			t.Errorf("got %q, want %s named twice", got, program)
		}
	}
}

func TestRemedyNeverShowsAValueWithASecretsName(t *testing.T) {
	for _, key := range []string{"wJalr/K7MDENG+bPx", "wJa//K7MDE/"} {
		for _, args := range [][]string{{"--secret-key", key, "--copy", key}, {"--secret-key=" + key}} {
			secrets := secret.Set{}
			secrets.AddWords(args)
			if got := secrets.Hide(RemedyIn("java.nio.file.NoSuchFileException: " + key)); !strings.Contains(got, "{***: FILE}") {
				t.Errorf("%q: got %q", args, got)
			}
		}
	}
}
