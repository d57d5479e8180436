package cli

import (
	"fmt"

	"fogstorm/testbed/scenario"
)

// An outsideFileJSON is a file outside the scenario's folder that a run would copy.
type outsideFileJSON struct {
	Line int    `json:"line"`
	What string `json:"what"`
	Path string `json:"path"`
}

func outsideFilesJSON(s *scenario.Scenario) (all []outsideFileJSON) {
	for _, f := range s.Files.Outside() {
		all = append(all, outsideFileJSON{f.Line, f.What, f.Path})
	}
	return all
}

func (t checkText) outsideFiles() {
	heading := "\nLINE\tFILE\tOUTSIDE THE FOLDER, AND COPIED ONLY WITH --yes\n"
	for _, f := range t.Files.Outside() {
		fmt.Fprintf(t.w, "%s%d\t%s\t%q\n", heading, f.Line, f.What, f.Path)
		heading = ""
	}
}
