package storm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// modules are Java SE, and those parts of a JDK that Storm and ordinary libraries use.
// Newer JDKs have merged some of them into java.base.
const modules = "java.se,jdk.unsupported,jdk.management,jdk.security.auth,jdk.security.jgss,jdk.crypto.ec,jdk.zipfs," +
	"jdk.charsets,jdk.localedata,jdk.naming.dns,jdk.net,jdk.httpserver,jdk.random,jdk.dynalink,jdk.xml.dom"

// makeRuntime makes the image's Java runtime in a new folder.
func (j jdk) makeRuntime(ctx context.Context, dir string, say func(string)) error {
	if j.canLink(ctx) {
		return j.link(ctx, dir)
	}
	say(fmt.Sprintf("The JDK in %s has no jmods, so the image gets all of its runtime; for a smaller one, install them (Fedora's java-%d-openjdk-jmods)", j.home, j.version))
	for _, part := range []string{"bin/java", "conf", "lib", "release"} {
		if err := copyRuntime(filepath.Join(j.home, part), filepath.Join(dir, part)); err != nil {
			return err
		}
	}
	return nil
}

// canLink reports whether jlink has modules to work from. From Java 24, a JDK can be built to need no jmods.
func (j jdk) canLink(ctx context.Context) bool {
	if _, err := os.Stat(filepath.Join(j.home, "jmods", "java.base.jmod")); err == nil {
		return true
	}
	help, _ := exec.CommandContext(ctx, j.tool("jlink"), "-J-Duser.language=en", "--help").Output() // one that fails cannot link
	return bytes.Contains(help, []byte("Linking from run-time image enabled"))
}

func (j jdk) link(ctx context.Context, dir string) error {
	listing, err := exec.CommandContext(ctx, j.tool("java"), "--list-modules").Output()
	if err != nil {
		return fmt.Errorf("%s --list-modules: %w", j.tool("java"), err)
	}
	return j.run(ctx, "jlink", "--add-modules", modulesIn(string(listing)), "--no-header-files", "--no-man-pages", "--output", dir)
}

// modulesIn returns those of our modules that a JDK has, given its lines of NAME@VERSION.
func modulesIn(listing string) string {
	lacks := func(module string) bool { return !strings.Contains("\n"+listing, "\n"+module+"@") }
	return strings.Join(slices.DeleteFunc(strings.Split(modules, ","), lacks), ",")
}

// copyRuntime copies a file or a folder, but for sources and class-data archives.
// It follows links, as distributions keep parts of a JDK under /etc.
func copyRuntime(from, to string) error {
	info, err := os.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist), slices.Contains([]string{".zip", ".sym", ".jsa"}, filepath.Ext(from)):
		return nil // a link may lead to a package that is not installed
	case err != nil:
		return err
	case !info.IsDir():
		content, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o755))
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		err = errors.Join(err, copyRuntime(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}
