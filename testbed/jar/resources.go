package jar

import (
	"archive/zip"
	"bytes"
	"strings"
)

// Resources returns a jar with only the folder resources/ of the given jars. A Supervisor unpacks that folder of a
// submitted jar, and multilang components run in it. Of two entries with one name, the earlier jar's counts.
func Resources(jars []string) ([]byte, error) {
	var joined bytes.Buffer
	out := zip.NewWriter(&joined)
	seen := map[string]bool{}
	for _, jar := range jars {
		if err := copyResources(out, jar, seen); err != nil {
			return nil, err
		}
	}
	err := out.Close()
	return joined.Bytes(), err
}

func copyResources(out *zip.Writer, jar string, seen map[string]bool) error {
	archive, err := zip.OpenReader(jar)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, file := range archive.File {
		if !strings.HasPrefix(file.Name, "resources/") || file.FileInfo().IsDir() || seen[file.Name] {
			continue
		}
		seen[file.Name] = true
		if err := out.Copy(file); err != nil {
			return err
		}
	}
	return nil
}
