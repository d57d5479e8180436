package scenario

import (
	"encoding/json"
	"math"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

var anchorCount = quantity{units: noUnit, min: "0", max: "1000000", example: "0"}

// readAcking says whether the job acks. An imported one does as its own settings say, which the key acking may only repeat.
func readAcking(p *parser, n *yaml.Node, imported *Topology, job *model.Job) {
	before := len(p.mistakes)
	asked := p.flag(n, "acking")
	if imported == nil {
		job.Acking = asked
		return
	}
	ackers := imported.ackers()
	job.Acking = ackers == nil || *ackers > 0
	if ackers != nil {
		job.Ackers = *ackers
	}
	if n == nil || asked == job.Acking || len(p.mistakes) > before {
		return
	}
	where := "the Flux file's config"
	if imported.Submission != nil {
		where = "import.conf"
	}
	p.fail(n, "acking is %t, but an imported job acks as its own settings say; remove acking, or set %s in %s", asked, workloads.AckersSetting, where)
}

// ackers returns how many the job's settings ask for, or nil if they leave that to Storm.
func (t *Topology) ackers() *int {
	if t.Submission == nil {
		return t.fluxAckers
	}
	setting, overridden := t.Conf[workloads.AckersSetting]
	if !overridden {
		setting = t.Submission.Conf[workloads.AckersSetting]
	}
	var count *float64
	if json.Unmarshal(setting, &count) != nil || count == nil { // Nimbus refuses what is no number
		return nil
	}
	return new(int(min(max(*count, 0), math.MaxInt16))) // Storm has no more task ids
}

// readAnchors reads the key anchors of an imported operator.
func readAnchors(f fields, isSpout bool, o *model.Operator) {
	var anchors float64
	if !read(f, "anchors", anchorCount, &anchors) {
		return
	}
	o.Anchors = &anchors
	switch {
	case !o.Own && anchors > 0:
		f.refuse("can only be 0 for what does not run the job's own code; write 0 if Storm does not track its tuples, or remove it", "anchors")
	case isSpout && anchors > 1:
		f.refuse("of a spout is the share of its tuples that have a message id; write 0 to 1", "anchors")
	}
}
