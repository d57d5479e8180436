package debian

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// leftOut matches what only people read, the top folders themselves, and what is the kernel's or Docker's in a container.
	leftOut = regexp.MustCompile(`^(usr/share/(doc|info|lintian|locale|man)|dev|proc|run|sys|tmp)/|^[^/]*$`)
	// programFolder is a link to /usr/bin on today's Debian, but older packages have files there.
	// /sbin stays, as Docker mounts its init there.
	programFolder = regexp.MustCompile(`^bin/`)
	// alternative matches the command with which a package's script makes a link, such as that to the BLAS library which NumPy loads.
	alternative = regexp.MustCompile(`update-alternatives[\s\\]+(?:--quiet[\s\\]+)?--install` +
		`[\s\\]+(/[\w./+-]+)[\s\\]+\S+[\s\\]+(/[\w./+-]+)[\s\\]+(\d+)`)
)

// A link is one that a package asks for. Of several with one name, the highest priority wins.
type link struct {
	name, target string
	priority     int
}

// join writes the packages' files as one tar archive. It runs none of their scripts, but makes the links that those would.
func join(ctx context.Context, to io.Writer, debs []string) error {
	out := tar.NewWriter(to)
	links := []link{{name: "bin", target: "usr/bin"}}
	for _, deb := range debs {
		if err := copyPackage(ctx, out, deb); err != nil {
			return fmt.Errorf("unpacking %s: %w", path.Base(deb), err)
		}
		script, _ := exec.CommandContext(ctx, "dpkg-deb", "--info", deb, "postinst").Output() // Most packages have none.
		links = append(links, linksOf(string(script))...)
	}
	slices.SortStableFunc(links, func(a, b link) int { return cmp.Compare(a.priority, b.priority) }) // A later entry replaces an earlier.
	for _, l := range links {
		if err := out.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: l.name, Linkname: l.target, Mode: 0o777}); err != nil {
			return err
		}
	}
	return errors.Join(ctx.Err(), out.Close())
}

func linksOf(script string) (links []link) {
	for _, match := range alternative.FindAllStringSubmatch(script, -1) {
		priority, _ := strconv.Atoi(match[3]) // It has only digits.
		if name := inLayer(match[1]); !leftOut.MatchString(name) {
			links = append(links, link{name, match[2], priority})
		}
	}
	return links
}

// inLayer returns the name in the archive of a package's path.
func inLayer(name string) string {
	return programFolder.ReplaceAllString(strings.TrimPrefix(path.Clean("/"+name), "/"), "usr/$0")
}

func copyPackage(ctx context.Context, out *tar.Writer, deb string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := exec.CommandContext(ctx, "dpkg-deb", "--fsys-tarfile", deb)
	files, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	if err = copyEntries(out, tar.NewReader(files)); err == nil {
		_, err = io.Copy(io.Discard, files) // The archive's padding follows.
	} else {
		cancel()
	}
	return cmp.Or(err, cmd.Wait())
}

func copyEntries(out *tar.Writer, in *tar.Reader) error {
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := inLayer(header.Name)
		if header.Typeflag == tar.TypeLink {
			header.Linkname = inLayer(header.Linkname)
		}
		// A link from /bin to /usr/bin, or the reverse, would now lead to itself.
		isLoop := header.Typeflag == tar.TypeSymlink && path.IsAbs(header.Linkname) && inLayer(header.Linkname) == name
		if leftOut.MatchString(name) || isLoop || header.Typeflag == tar.TypeLink && leftOut.MatchString(header.Linkname) {
			continue
		}
		entry := tar.Header{
			Typeflag: header.Typeflag, Name: name, Linkname: header.Linkname, Size: header.Size, Mode: header.Mode & 0o777, ModTime: header.ModTime,
		}
		if err := out.WriteHeader(&entry); err != nil {
			return err
		}
		if _, err := io.CopyN(out, in, header.Size); err != nil {
			return err
		}
	}
}
