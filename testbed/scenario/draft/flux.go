package draft

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"

	"fogstorm/testbed/scenario"
	"fogstorm/testbed/scenario/notation"
	"fogstorm/workloads"
)

var fluxSection = regexp.MustCompile(`(?m)^(?:spouts|bolts|topologySource):`)

// isFluxFile holds too for one that is YAML only with its properties filled in, or is broken.
func isFluxFile(path string) bool {
	if root := documentIn(path); root != nil {
		return scenario.IsFlux(root)
	}
	data, _ := scenario.ReadFile(path)
	return fluxSection.Match(data) || filepath.Ext(path) == ".flux"
}

func (d *drafter) fromFlux() error {
	for _, key := range []string{"jar", "properties"} {
		if info, err := os.Stat(d.keys[key]); err == nil && info.Mode().IsRegular() {
			d.keys[key] = pathFrom(filepath.Dir(d.to), d.keys[key])
		}
	}
	hasJar := d.keys["jar"] != ""
	components, err := d.fluxComponents()
	if err != nil && !hasJar { // a jar may hold what the file lacks
		return err
	}

	d.line("")
	d.remark("import:", "the job's graph, groupings and parallelism")
	d.fileKeys("  ", "flux")
	for _, hint := range [][3]string{
		{"jar", "job.jar", "runs the job's own code; without it, stand-ins do"},
		{"properties", "dev.properties", "for ${NAME} in the Flux file"},
		{"env", "{NAME: VALUE}", "for ${ENV-NAME}"},
	} {
		if d.keys[hint[0]] == "" {
			d.remark("  # "+hint[0]+": "+hint[1], hint[2])
		}
	}
	d.exampleFleet()
	d.line("    - {between: [gw, fog], delay: 5ms}\n")
	if components == nil {
		d.remark("# operators:", "only the jar knows them; 'fogstorm check' names the spouts")
		d.remark("#   - {name: SPOUT, at: gw}", "where its data arises")
		return nil
	}
	d.remark("operators:", "these amend the imported ones of the same name")
	for _, c := range components {
		switch entry := "  - {name: " + notation.Text(c.Name); {
		case c.Spout && hasJar:
			d.guessed(entry+", at: gw}", "where its data arises")
		case c.Spout:
			d.guessed(entry+", at: gw, rate: 20/s}", "where its data arises, and how fast")
		case hasJar:
			d.remark(entry+"}", "'fogstorm profile' measures its work and selectivity")
		default:
			d.remark(entry+"}", "add its CPU time a tuple, as in work: 1ms, and its selectivity")
		}
	}
	return nil
}

// fluxComponents returns those that the Flux file shows without a jar.
func (d *drafter) fluxComponents() ([]workloads.Component, error) {
	bare := newDrafter(d.from)
	bare.to = d.to
	maps.Copy(bare.keys, d.keys)
	delete(bare.keys, "jar")
	delete(bare.keys, "conf")
	bare.fileKeys("", "flux")
	components, warnings, err := scenario.ReadImport(d.to, []byte(bare.text.String()))
	for _, warning := range warnings {
		d.notes = append(d.notes, "warning: "+warning)
	}
	return components, withoutPositions(err)
}
