package cluster

import "testing"

func TestATridentBatchLastsFromItsStartToItsCommit(t *testing.T) {
	job := importing(t, "example.Batches")
	summary := measure(t, parse(t, "import: {zookeeper: c, "+job[len("import: {"):]+`
network: {links: [{between: [a, b], delay: 12ms}, {between: [a, c], delay: 2ms}]}
operators: [{name: spout-keys, at: a}, {name: b-0, wait: 5ms}]
run: {placements: [plan1.json], repeats: 1, duration: 3s}
`, `{"format": 2, "shares": {"b-0": {"b": 1}}, "ackers": ["a"]}`), nil)

	const (
		zooKeeper = 2 * (2 + 2) // The spout's coordinator makes two round trips.
		round     = 12 + 12     // The tuples go to the state and their acks come back, and then the same for the commit.
		commit    = 10
		known     = zooKeeper + round + round + commit
	)
	p := summary.Placements[0]
	between(t, "median", float64(p.P50), known, known+40)
	between(t, "batches committed, at one in 50 ms", p.Samples, 30, 61)
	between(t, "batches lost: one in twenty, and those that began after it", p.Lost, 1, 12)
	between(t, "share of the state on b", p.ObservedShares["b-0"]["b"], 1, 1)
	t.Logf("the median is %.1f ms, of which %d are known", p.P50, known)
}
