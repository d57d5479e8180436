package reports

import (
	"cmp"
	"fmt"
	"slices"

	"fogstorm/reports/analysis"
	"fogstorm/reports/internal/document"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

// trafficTable sets the measured traffic between sites beside the predicted one.
func trafficTable(s *analysis.Summary) *document.Table {
	heading := []string{"placement", "kbit/s between sites", "predicted"}
	return placementTable([]*analysis.Summary{s}, heading, func(_ *analysis.Summary, p analysis.Result) []document.Cell {
		return lists.If(p.WAN.Finite(), document.Cells(p.Name, kilobits(p.WAN), kilobits(p.PredictedWAN))...)
	})
}

// briefTrafficBlocks are for a fleet that has sites.
func briefTrafficBlocks(s *analysis.Summary) []document.Block {
	return lists.If(len(s.Run.Sites) > 0, unlessEmpty(document.Block{Table: trafficTable(s)})...)
}

// trafficBlocks shows the traffic between sites, and how near each site came to its uplink and downlink.
func trafficBlocks(s *analysis.Summary) []document.Block {
	blocks := []document.Block{{Table: trafficTable(s)}}
	if len(s.Run.Sites) > 0 {
		blocks = append(blocks, lists.Map(s.Placements, func(p analysis.Result) document.Block { return siteBlock(s.Run, p) })...)
	}
	return introduced(document.Block{
		Text: "This is the job's own traffic, with all framing, as the mean of the trials. A device without a site is a site of its own.",
	}, unlessEmpty(blocks...))
}

func siteBlock(r *record.Run, p analysis.Result) document.Block {
	limits := map[string]record.Site{}
	for _, s := range r.Sites {
		limits[s.Name] = s
	}
	b := document.Block{Heading: p.Name, Table: document.NewTable(1, "site", "kbit/s up", "predicted", "kbit/s down", "predicted")}
	sites := slices.Clone(p.Sites)
	if len(sites) > mostDevices {
		nearness := func(s analysis.SiteResult) float64 {
			return max(trafficCell(s.Up, limits[s.Site].Uplink).Meter, trafficCell(s.Down, limits[s.Site].Downlink).Meter)
		}
		slices.SortStableFunc(sites, func(a, b analysis.SiteResult) int {
			return cmp.Or(cmp.Compare(nearness(b), nearness(a)), cmp.Compare(b.Up+b.Down, a.Up+a.Down))
		})
		b.Note = fmt.Sprintf("These are the %d of %d sites that came nearest a limit; %s has them all.",
			mostDevices, len(sites), record.SummaryFile)
		sites = sites[:mostDevices]
	}
	for _, s := range sites {
		b.Table.AddCells(
			document.Cell{Text: s.Site},
			trafficCell(s.Up, limits[s.Site].Uplink), document.Cell{Text: kilobits(s.PredictedUp)},
			trafficCell(s.Down, limits[s.Site].Downlink), document.Cell{Text: kilobits(s.PredictedDown)},
		)
	}
	return b
}

// trafficCell shows traffic beside its limit, which is 0 if there is none. Both are in bits a second.
func trafficCell(used record.Figure, limit float64) document.Cell {
	return againstCap("%.0f", float64(used)/1000, limit/1000)
}

func kilobits(bits record.Figure) string { return (bits / 1000).Text("%.0f") }
