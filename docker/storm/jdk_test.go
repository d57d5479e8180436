package storm

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fakeJDK returns a JDK 25 with these files as well. Its jlink prints its help, or else notes its arguments.
func fakeJDK(t *testing.T, files map[string]string) jdk {
	home := t.TempDir()
	files["release"] = `JAVA_VERSION="25.0.2"`
	files["bin/java"] = "#!/bin/sh\nprintf '%s@25\\n' java.se jdk.net jdk.jshell jdk.unsupported.desktop\n"
	files["bin/jlink"] = "#!/bin/sh\nif [ \"$2\" = --help ]; then cat \"$0.help\"; else echo \"$@\" >\"$0.args\"; fi\n"
	for name, text := range files {
		file := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("JAVA_HOME", home)
	kit, err := findJDK(Default)
	if err != nil || kit.home != home {
		t.Fatalf("found the JDK in %q (%v), want %s", kit.home, err, home)
	}
	return kit
}

func TestOnlyModulesThatTheJDKHasAreLinked(t *testing.T) {
	for _, files := range []map[string]string{{"jmods/java.base.jmod": ""}, {"bin/jlink.help": "Linking from run-time image enabled"}} {
		kit := fakeJDK(t, files)
		err := kit.makeRuntime(t.Context(), t.TempDir(), func(text string) { t.Error(text) })
		if args, _ := os.ReadFile(kit.tool("jlink.args")); err != nil || !strings.HasPrefix(string(args), "--add-modules java.se,jdk.net --") {
			t.Errorf("jlink got %q (%v), want java.se and jdk.net", args, err)
		}
	}
}

func TestWithoutJmodsTheRuntimeIsCopiedAndThePackageNamed(t *testing.T) {
	kit := fakeJDK(t, map[string]string{"bin/jlink.help": "Linking from run-time image disabled", "lib/modules": "", "lib/src.zip": "", "etc/net.properties": ""})
	if err := errors.Join(os.Symlink("etc", filepath.Join(kit.home, "conf")), os.Symlink("nowhere", filepath.Join(kit.home, "lib", "lost"))); err != nil {
		t.Fatal(err)
	}
	dir, said := t.TempDir(), ""
	if err := kit.makeRuntime(t.Context(), dir, func(text string) { said = text }); err != nil || !strings.Contains(said, "java-25-openjdk-jmods") {
		t.Errorf("it said %q (%v), want the package's name", said, err)
	}
	for name, want := range map[string]bool{"bin/java": true, "lib/modules": true, "conf/net.properties": true, "lib/src.zip": false, "bin/jlink": false} {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s: %v; want it there to be %v", name, err, want)
		}
	}
}

func TestLintingUsesTheDefaultRelease(t *testing.T) {
	pom, err := sources.ReadFile("pom.xml")
	if want := "<storm.version>" + Default.Version + "<"; err != nil || !strings.Contains(string(pom), want) {
		t.Errorf("pom.xml lacks %s (%v)", want, err)
	}
}
