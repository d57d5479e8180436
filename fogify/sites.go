package fogify

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"fogstorm/planner/model"
)

// Fogify has no rate that several containers share. So x-fogify holds each pair of two sites to those sites' rates,
// and x-fogstorm has the sites themselves.

// A Site is one of x-fogstorm's, with the labels that are at it.
type Site struct {
	model.Site `yaml:",inline"`
	Labels     []string
}

func writeSites(w *bytes.Buffer, labels []string, fleet model.Fleet) {
	var lines []string
	members := fleet.Members()
	for _, s := range fleet.Sites {
		if members[s.Name] != nil {
			lines = append(lines, fmt.Sprintf("{name: %q, uplink: %s, downlink: %s, labels: %s}", s.Name, decimal(float64(s.Uplink)),
				decimal(float64(s.Downlink)), flowList(members[s.Name], func(u int) string { return strconv.Quote(labels[u]) })))
		}
	}
	writeList(w, "  sites: # whose labels share these bits a second to and from other sites; 0 is unlimited\n", "    - %s\n", lines)
}

// readSites returns those of x-fogstorm.
func (r *reader) readSites() (sites []Site) {
	const remedy = "render the file again, or remove its sites"
	names, labels := map[string]bool{}, map[string]bool{}
	for _, n := range r.List(r.extras.Get("sites"), "sites") {
		var s Site
		if n.Decode(&s) != nil || s.Name == "" || names[s.Name] || !(s.Uplink >= 0 && s.Downlink >= 0) {
			r.Fail(n, "a site in x-fogstorm is not as fogstorm wrote it; %s", remedy)
		}
		names[s.Name] = true
		for _, label := range s.Labels {
			if labels[label] {
				r.Fail(n, "the label %.80q is at two sites; %s", label, remedy)
			}
			labels[label] = true
		}
		sites = append(sites, s)
	}
	return sites
}

// restoreSites puts the containers at their labels' sites, and keeps the sites that have any.
func (t *Topology) restoreSites(sites []Site) {
	for _, s := range sites {
		used := false
		for i, c := range t.Containers {
			if slices.Contains(s.Labels, c.Label) {
				t.Containers[i].Site = s.Name
				used = true
			}
		}
		if used {
			t.Sites = append(t.Sites, s.Site)
		}
	}
}

// siteRates returns a function that gives the lower of the rates of two devices' sites. It is zero if neither limits the pair.
func siteRates(fleet model.Fleet) func(a, b int) model.BitRate {
	sites := make([]model.Site, len(fleet.Devices))
	for u := range sites {
		sites[u] = fleet.SiteOf(u)
	}
	return func(a, b int) model.BitRate {
		if sites[a].Name == sites[b].Name {
			return 0
		}
		return slowest(sites[a].Uplink, sites[b].Downlink)
	}
}

// heldToSites returns the fleet with no link faster than its ends' sites.
func heldToSites(fleet model.Fleet) model.Fleet {
	rate := siteRates(fleet)
	fleet.Links = slices.Clone(fleet.Links)
	for a := range fleet.Links {
		row := slices.Clone(fleet.Links[a])
		for b := range row {
			if !row[b].Blocked {
				row[b].Bandwidth = slowest(row[b].Bandwidth, rate(a, b))
			}
		}
		fleet.Links[a] = row
	}
	return fleet
}
