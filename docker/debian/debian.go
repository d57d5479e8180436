// Package debian makes a tar archive of Debian packages and all that they depend on, to unpack in a container.
// It uses this machine's apt sources, whose programs fit the C library in the image. It installs nothing here, and needs no root.
package debian

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// packageName is as Debian's policy has it. To apt, a hyphen at the end would ask for a removal.
var packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`)

// CheckName returns an error for what cannot be the name of a package.
func CheckName(name string) error {
	if !packageName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a Debian package; write a list of names without versions, like [python3, python3-numpy]", name)
	}
	return nil
}

// Unknown is the error for packages that the sources lack, or that do not go together.
type Unknown struct{ Said string }

func (u *Unknown) Error() string {
	return "apt cannot provide import.packages; correct the names, which 'apt-cache search' helps to find:\n" + u.Said
}

// Layer returns the path of the packages' archive under the cache, and makes it if need be. The caller must hold the cache's lock.
func Layer(ctx context.Context, cache string, names []string, say func(string)) (string, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	release, _ := os.ReadFile("/etc/os-release") // Without it, the archive is only not made anew after an upgrade.
	key := sha256.Sum256(fmt.Appendf(nil, "%q %s %s", names, runtime.GOARCH, release))
	layer := filepath.Join(cache, "packages", fmt.Sprintf("%x.tar", key[:8]))
	if _, err := os.Stat(layer); err == nil {
		return layer, nil
	}
	for _, program := range []string{"apt-get", "dpkg-deb"} {
		if _, err := exec.LookPath(program); err != nil {
			return "", fmt.Errorf("import.packages needs %s, which this machine lacks; run fogstorm on Debian or Ubuntu, "+
				"or bring the program and its libraries in import.files", program)
		}
	}
	say("Fetching " + strings.Join(names, ", ") + " with apt")
	work := filepath.Join(filepath.Dir(layer), "apt") // An interrupted run leaves it behind.
	if err := os.RemoveAll(work); err != nil {
		return "", err
	}
	debs, err := download(ctx, work, names)
	if err == nil {
		err = writeLayer(ctx, layer, debs)
	}
	return layer, errors.Join(err, os.RemoveAll(work))
}

// aptSettings give apt a state of its own, in which nothing is installed. The machine's hooks would act on the machine's state.
const aptSettings = `Dir::State::lists "%[1]s/lists";
Dir::State::status "%[1]s/status";
Dir::State::extended_states "%[1]s/extended_states";
Dir::Cache "%[1]s";
Dir::Cache::archives "%[1]s/archives";
Debug::NoLocking "true";
Acquire::Languages "none";
APT::Install-Recommends "false";
APT::Install-Suggests "false";
APT::Cmd::Pattern-Only "true";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Install::Pre-Invoke;
#clear APT::Install::Post-Invoke-Success;
#clear AptCli::Hooks;
`

// download returns the files of the packages and of their dependencies, in a folder that it makes.
func download(ctx context.Context, work string, names []string) ([]string, error) {
	settings := filepath.Join(work, "apt.conf")
	err := errors.Join(
		os.MkdirAll(filepath.Join(work, "lists", "partial"), 0o755), os.MkdirAll(filepath.Join(work, "archives", "partial"), 0o755),
		os.WriteFile(filepath.Join(work, "status"), nil, 0o644), os.WriteFile(settings, fmt.Appendf(nil, aptSettings, work), 0o644))
	if err != nil {
		return nil, err
	}
	apt := func(args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "apt-get", append([]string{"--config-file", settings, "--quiet=2"}, args...)...)
		cmd.Env = append(os.Environ(), "LC_ALL=C")
		said, err := cmd.CombinedOutput()
		return strings.TrimSpace(string(said)), err
	}
	unreachable := func(said string) error {
		return errors.Join(ctx.Err(), fmt.Errorf("cannot fetch import.packages; see that this machine reaches its apt sources:\n%s", said))
	}
	updated, _ := apt("update") // One source may fail, and the others have the packages.
	if said, err := apt(append([]string{"--simulate", "install"}, names...)...); err != nil {
		if ctx.Err() != nil || strings.Contains(updated, "Failed to fetch") {
			return nil, unreachable(updated + "\n" + said)
		}
		return nil, &Unknown{said}
	}
	if said, err := apt(append([]string{"--download-only", "install"}, names...)...); err != nil {
		return nil, unreachable(said)
	}
	archives := filepath.Join(work, "archives")
	entries, err := os.ReadDir(archives)
	var debs []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".deb" {
			debs = append(debs, filepath.Join(archives, entry.Name()))
		}
	}
	return debs, err
}

func writeLayer(ctx context.Context, path string, debs []string) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	if err := join(ctx, file, debs); err != nil {
		return errors.Join(err, file.Cleanup())
	}
	return errors.Join(file.CloseAtomicallyReplace(), file.Cleanup())
}
