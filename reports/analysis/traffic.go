package analysis

import (
	"cmp"

	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

// Traffic is what a placement sent between sites, in bits a second, as the mean of its trials. Each figure may be unknown.
type Traffic struct {
	WAN          record.Figure `json:"wan_bps"`
	PredictedWAN record.Figure `json:"predicted_wan_bps"` // unknown if events or moves changed what was measured
	Sites        []SiteResult  `json:"sites,omitempty"`   // those with any, measured or predicted
}

// A SiteResult is one site's part of the Traffic.
type SiteResult struct {
	record.SiteTraffic
	PredictedUp   record.Figure `json:"predicted_up_bps"`
	PredictedDown record.Figure `json:"predicted_down_bps"`
}

// trafficOf sums up the trials that ran to their end. A draw is predicted from its own trial.
func trafficOf(run *record.Run, r Result) Traffic {
	var measured, predicted [][]record.SiteTraffic // by trial
	for _, t := range r.With(record.OK, record.Overloaded) {
		if t.WAN == nil {
			continue
		}
		measured = append(measured, t.Sites)
		if p := cmp.Or(r.Prediction, t.Prediction); p != nil && p.WAN != nil {
			predicted = append(predicted, p.Sites)
		}
	}
	if len(predicted) < len(measured) || run.HasEvents() || r.Moves() > 0 {
		predicted = nil
	}
	all := Traffic{WAN: meanTraffic(measured, "").Up, PredictedWAN: meanTraffic(predicted, "").Up}
	for _, site := range lists.Distinct(lists.Map(run.Devices, record.Device.SiteName)) {
		seen, expected := meanTraffic(measured, site), meanTraffic(predicted, site)
		if seen.Up+seen.Down > 0 || expected.Up+expected.Down > 0 {
			all.Sites = append(all.Sites, SiteResult{seen, expected.Up, expected.Down})
		}
	}
	return all
}

// meanTraffic returns the mean over some trials of one site's traffic or, for "", of that of all sites. Without trials it is unknown.
func meanTraffic(trials [][]record.SiteTraffic, site string) record.SiteTraffic {
	sum := record.SiteTraffic{Site: site}
	for _, sites := range trials {
		for _, s := range sites {
			if site == "" || s.Site == site {
				sum.Up += s.Up
				sum.Down += s.Down
			}
		}
	}
	sum.Up /= record.Figure(len(trials))
	sum.Down /= record.Figure(len(trials))
	return sum
}
