package scenario

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/testbed/jar"
)

func withFiles(files string) string { return "{jar: job.jar, main: a.Job, files: " + files + "}" }

func TestJobsFilesAreKeptWithARun(t *testing.T) {
	inProject(t)
	saveJobFile(t, "data/a/one.csv", "1")
	if err := os.Mkdir("data/empty", 0o755); err != nil {
		t.Fatal(err)
	}
	s := mustParseJob(t, withFiles("{./in/: data, /etc/job.properties: dev.properties}"), ownSpout)
	copies, folders := s.Topology.Job.Given.Place("/w")
	same(t, "files", copies, map[string]string{"/w/in/a/one.csv": absolute("data/a/one.csv"), "/etc/job.properties": absolute("dev.properties")})
	same(t, "folders", folders, []string{"/w/in", "/w/in/a", "/w/in/empty"})

	kept, err := s.KeepInputs("run")
	if err != nil {
		t.Fatal(err)
	}
	saveJobFile(t, "run/scenario.yaml", string(kept.Resolved()))
	saveJobFile(t, "data/a/one.csv", "2")
	again, err := Load("run/scenario.yaml")
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, kept.Resolved())
	}
	same(t, "the kept files", again.Topology.Job.Given.Digest(), s.Topology.Job.Given.Digest())
	same(t, "files outside the run's folder", len(again.Files.Outside()), 0)

	changed := s.Topology.Job
	changed.Given, _ = jar.ListFiles("in", absolute("data"))
	if _, err := changed.Submission(); !errors.As(err, new(*jar.Unseen)) {
		t.Errorf("after a file has changed: got %v, want the main to be run again", err)
	}
}

func TestLinkOutOfAJobsFolderNeedsConsent(t *testing.T) {
	inProject(t)
	outside := filepath.Join(realPath(t.TempDir()), "words.txt")
	saveJobFile(t, outside, "a")
	if err := os.Symlink(outside, "conf/words.txt"); err != nil {
		t.Fatal(err)
	}
	asked := mustParseJob(t, withFiles("{conf: conf}"), ownSpout).Files.Outside()
	if len(asked) != 1 || asked[0].Path != outside {
		t.Errorf("asked for %v, want %s", asked, outside)
	}
}

func TestMistakesInAJobsFiles(t *testing.T) {
	inProject(t)
	saveJobFile(t, "loop/a", "")
	if err := os.Symlink(".", "loop/again"); err != nil {
		t.Fatal(err)
	}
	for files, want := range map[string]string{
		"{a: nowhere}":                          "no such file",
		"{../a: job.jar}":                       "leads out of the working directory",
		"{/opt/fogstorm/bin/fogstorm: job.jar}": "needs its own /opt/fogstorm",
		"{c: conf, c/more.yaml: job.jar}":       `two things at "c/more.yaml"`,
		"{a: job.jar, a/b: job.jar}":            `two things at "a"`,
		"{.: job.jar}":                          `two things at "."`,
		"{a: loop}":                             "a link to a folder that holds it",
	} {
		if _, err := parseJob(t, withFiles(files), ownSpout); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("files: %s\n got %v\nwant %s", files, err, want)
		}
	}
}

func TestSecretsInAJobsFilesAreHiddenAndItsDataIsNot(t *testing.T) {
	inProject(t)
	for name, text := range map[string]string{
		"db.json": `{"user":"spikes","password":"marlin","url":"pg://me:haddock@db/x?sslPassword=turbot&a=b"}`,
		"db.xml": `<db><password>sal&amp;mon</password><property name="db.pwd" value="herring"/>` +
			"<name>s3.secret.key</name>\n<value>sardine</value></db>",
		"service-account.json": `{"private_key": "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN\n-----END PRIVATE KEY-----\n"}`,
		".pgpass":              "db:5432:*:me:pollock\n",
		"id_rsa":               "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk\n",
		"confirmed.csv":        "sensor-0001,2030-01-31\n",
		"trips.json":           `{"key": "taxi-0002", "author": "Melville", "passengers": 1234, "compass": "north"}`,
	} {
		saveJobFile(t, "given/"+name, text)
	}
	saveJobFile(t, "prod.properties", "broker = mq-7.internal\n")
	s := mustParseJob(t, withFiles("{/etc/spikes: given, /etc/job: prod.properties}"), ownSpout)
	for text := range strings.FieldsSeq("marlin haddock turbot sal&mon herring sardine MIIEvQIBADAN pollock b3BlbnNzaC1rZXk mq-7.internal") {
		same(t, text, s.Secrets.Hide(text), "***")
	}
	const data = "sensor-0001 2030-01-31 taxi-0002 Melville 1234 north spikes"
	same(t, "data", s.Secrets.Hide(data), data)
}
