package reports

import (
	"fmt"
	"slices"
	"strings"

	"fogstorm/reports/internal/document"
)

// A predicted latency may be this far from the measured one, by the greater of a share and an amount in ms, before it is remarked on.
const (
	predictionTolerance = 0.10
	predictionSlack     = 1.0
)

const predictionKey = "A plan is predicted before the run, and a draw of Storm's from the shares that it was seen to have; no measured latency goes into either. " +
	"Both allow for the host: for what Storm's own steps cost on it, and for devices that share its cores. " +
	"The error is how far the prediction is above the measurement."

// errorOf returns the share by which a prediction is above the measurement. It is unknown unless both are ordinary numbers.
func errorOf(predicted, measured Figure) Figure {
	if !predicted.Finite() || !measured.Finite() {
		return Unknown
	}
	return predicted/max(measured, clockTick) - 1
}

func (r Result) hasPrediction() bool { return r.PredictedP50.Finite() || r.PredictedP50.infinite() }

// predictions sets each prediction beside its measurement, with a column for the runs' names if it is given any.
func predictions(names []string, runs ...*Summary) *document.Table {
	table := &document.Table{Heading: []string{"placement", "median ms", "predicted", "error", "p99 ms", "predicted", "error"}, Labels: 1}
	if names != nil {
		table.Heading, table.Labels = slices.Insert(table.Heading, 0, "run"), 2
	}
	for i, s := range runs {
		for _, p := range s.Placements {
			if !p.hasPrediction() {
				continue
			}
			row := p.predictionRow(s.Valid)
			if names != nil {
				row = append(document.Cells(names[i]), row...)
			}
			table.Add(row...)
		}
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return table
}

// predictionRow quotes no error from a run that is not valid.
func (r Result) predictionRow(valid bool) []document.Cell {
	median, p99 := r.latencyCells(valid)
	row := []document.Cell{{Text: r.Name}, median, {Text: r.PredictedP50.millis()}, {Text: "-"}, p99, {Text: r.PredictedP99.millis()}, {Text: "-"}}
	if r.PredictedP50.infinite() {
		row[2].Text, row[5].Text = string(Overloaded), "-"
	}
	if valid {
		row[3].Text, row[6].Text = errorText(r.PredictedP50, r.P50Error), errorText(r.PredictedP99, r.P99Error)
	}
	if len(r.Events) > 0 {
		row[1] = document.Cell{Text: r.Events[0].BeforeP50.millis(), Aside: "before events"}
		row[4], row[5] = document.Cell{Text: "-"}, document.Cell{Text: "-"}
		if !valid {
			row[1].Aside += ", not valid"
		}
	}
	return row
}

// errorText gives an error as a share, but as an amount where either latency is under a millisecond, and as a factor beyond 100%.
func errorText(predicted, off Figure) string {
	switch measured := predicted / (1 + off); {
	case min(predicted, measured) < predictionSlack:
		return (predicted - measured).format("%+.1f ms")
	case off > 1:
		return (1 + off).times() + " as high"
	}
	return off.signedPercent()
}

func predictionSection(names []string, runs ...*Summary) document.Section {
	section := document.Section{Title: "Prediction"}
	if table := predictions(names, runs...); table != nil {
		section.Blocks = []document.Block{{Table: table, Note: predictionKey}}
	}
	return section
}

// text gives the predicted median, if there is a prediction.
func (p *Prediction) text() string {
	switch {
	case p == nil || !p.P50.Finite() && len(p.Saturated) == 0:
		return "-"
	case len(p.Saturated) > 0:
		return string(Overloaded)
	}
	return p.P50.format("%.1f ms")
}

// sentence says how the draws are predicted to fall, if that was predicted.
func (d *Draws) sentence() string {
	var parts []string
	switch {
	case d == nil:
	case d.P50.Finite() && d.Low == d.High:
		parts = append(parts, "a median of "+d.P50.format("%.1f ms"))
	case d.P50.Finite() && d.High.Finite():
		parts = append(parts, fmt.Sprintf("a median of %s ms, and nine in ten from %s to %s", d.P50.millis(), d.Low.millis(), d.High.millis()))
	case d.P50.Finite():
		parts = append(parts, fmt.Sprintf("a median of %s ms, and the best twentieth %s or less", d.P50.millis(), d.Low.millis()))
	}
	if d != nil && d.Saturated > 0 {
		parts = append(parts, fmt.Sprintf("%d cannot keep up", d.Saturated))
	}
	if len(parts) == 0 {
		return ""
	}
	return fmt.Sprintf("Predicted over %d draws: %s.", d.Of, strings.Join(parts, "; "))
}

// crowding says so if the host's few cores are predicted to make the median much worse than the fleet's would be.
func (r Result) crowding(cores int) []string {
	for _, t := range r.counted() {
		if p := t.Prediction; p != nil && p.OwnCores > 0 && p.OwnCores.Finite() && p.P50-p.OwnCores > max(predictionTolerance*p.OwnCores, leastDifference) {
			return []string{fmt.Sprintf("devices slow each other on the host's %s: the median is predicted as %s here, and %s on cores of their own",
				count(cores, "core"), p.text(), p.OwnCores.format("%.1f ms"))}
		}
	}
	return nil
}

// mispredictions says where prediction and measurement disagree: for the
// placement or, where its median hides that, for single draws.
func (r Result) mispredictions() []string {
	if len(r.Events) > 0 { // the status is of the whole trial, and says nothing of the time that was predicted
		if remark := disagreement(OK, r.Events[0].BeforeP50, r.PredictedP50, nil); remark != "" {
			return []string{"before the first event, " + remark}
		}
		return nil
	}
	if remark := disagreement(r.Status, r.P50, r.PredictedP50, r.PredictedSaturated); remark != "" {
		if r.Prediction != nil && len(r.Prediction.Doubts) > 0 {
			remark += "; the predictor had warned that " + strings.Join(r.Prediction.Doubts, ", and that ")
		}
		return []string{remark}
	}
	var remarks []string
	for _, t := range r.counted() {
		if r.Drawn && t.Prediction != nil {
			if remark := disagreement(t.Status, t.P50, t.Prediction.P50, t.Prediction.Saturated); remark != "" {
				remarks = append(remarks, fmt.Sprintf("in repeat %d, %s", t.Repeat, remark))
			}
		}
	}
	return remarks
}

func disagreement(status Status, measured, predicted Figure, saturated []string) string {
	off := errorOf(predicted, measured)
	switch {
	case status == Overloaded && predicted.Finite():
		return "it was predicted to keep up, and did not"
	case status != OK:
		return ""
	case measured.infinite() && predicted.Finite():
		return fmt.Sprintf("a median of %s ms was predicted, and most readings were lost", predicted.millis())
	case len(saturated) > 0 && !measured.infinite():
		return fmt.Sprintf("it kept up, against the prediction that %s; a longer trial would show a backlog that grows slowly", saturated[0])
	case off.Finite() && max(predicted-measured, measured-predicted) > max(predictionTolerance*measured, predictionSlack):
		return fmt.Sprintf("the predicted median, %s ms, is off the measured %s ms (%s)", predicted.millis(), measured.millis(), errorText(predicted, off))
	}
	return ""
}
