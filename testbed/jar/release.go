package jar

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"fogstorm/docker/storm"
)

const stormGroup = "org.apache.storm"

// BuiltFor returns the version of Storm for which the job was built, or "" if its jars do not tell.
// Maven leaves in a jar the pom of the job, and that of each library that it bundles. The job's own
// is believed first. Otherwise the newest version counts, since a job often has a library for an older Storm.
func (j Job) BuiltFor() string {
	var own, all []string
	for _, jar := range j.Jars {
		for _, p := range readPoms(jar) {
			version := p.stormVersion()
			if version == "" {
				continue
			}
			all = append(all, version)
			if group := p.group(); group != stormGroup && strings.HasPrefix(j.Main, group+".") {
				own = append(own, version)
			}
		}
	}
	if own != nil {
		all = own
	}
	return slices.MaxFunc(append(all, ""), storm.CompareVersions)
}

// readPoms leaves out whatever it cannot read. [Job.Check] tells of a damaged jar.
func readPoms(jar string) (poms []pom) {
	archive, err := zip.OpenReader(jar)
	if err != nil {
		return nil
	}
	defer archive.Close()
	for _, file := range archive.File {
		if !strings.HasPrefix(file.Name, "META-INF/maven/") || path.Base(file.Name) != "pom.xml" {
			continue
		}
		text, err := readEntry(file)
		// Names and versions are ASCII, so the encoding of the rest does not matter.
		decoder := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(text, nil)))
		decoder.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
		decoder.Entity = xml.HTMLEntity
		var p pom
		if err == nil && decoder.Decode(&p) == nil {
			poms = append(poms, p)
		}
	}
	return poms
}

type artifact struct {
	Group   string `xml:"groupId"`
	Name    string `xml:"artifactId"`
	Version string `xml:"version"`
}

// A pom is what Maven knows of a project, without what that inherits from its parent.
type pom struct {
	artifact
	Parent       artifact   `xml:"parent"`
	Dependencies []artifact `xml:"dependencies>dependency"`
	Managed      []artifact `xml:"dependencyManagement>dependencies>dependency"`
	Properties   struct {
		All []struct {
			XMLName xml.Name
			Value   string `xml:",chardata"`
		} `xml:",any"`
	} `xml:"properties"`
}

func (p pom) group() string { return p.expand(cmp.Or(p.Group, p.Parent.Group)) }

var numbered = regexp.MustCompile(`^\d+\.\d+[\w.-]*$`)

// stormVersion returns the version of Storm on which the project depends, or of which it is a module, or "".
func (p pom) stormVersion() string {
	isStorm := func(a artifact) bool {
		return slices.Contains([]string{"storm-client", "storm-core", "storm-server"}, p.expand(a.Name))
	}
	candidates := slices.DeleteFunc(slices.Concat(p.Dependencies, p.Managed), func(a artifact) bool { return !isStorm(a) })
	for _, a := range append(candidates, p.Parent) {
		if version := p.expand(a.Version); p.expand(a.Group) == stormGroup && numbered.MatchString(version) {
			return version
		}
	}
	return ""
}

var placeholder = regexp.MustCompile(`\$\{[^}]*\}`)

// expand fills in the properties that the pom itself defines. A property may name another.
func (p pom) expand(text string) string {
	const deepest = 4
	values := map[string]string{
		"${project.groupId}":        cmp.Or(p.Group, p.Parent.Group),
		"${project.version}":        cmp.Or(p.Version, p.Parent.Version),
		"${project.parent.version}": p.Parent.Version,
	}
	for _, property := range p.Properties.All {
		values["${"+property.XMLName.Local+"}"] = property.Value
	}
	for range deepest {
		text = strings.TrimSpace(text)
		if len(text) > maxPomValue {
			return ""
		}
		text = placeholder.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(values[name], name) })
	}
	return strings.TrimSpace(text)
}

// maxPomValue bounds a name or a version, in bytes, so that properties that name each other cannot fill the memory.
const maxPomValue = 200
