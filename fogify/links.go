package fogify

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"fogstorm/planner/model"
)

// A rule is one container's two queues for its traffic with one peer.
type rule struct{ up, down model.Link }

// links returns the one-way path between each ordered pair of labels. A packet
// from A to B crosses A's uplink for B, and then B's downlink for A.
func (n network) links(labels []string) ([][]model.Link, error) {
	rules, err := n.rules(labels)
	if err != nil {
		return nil, err
	}
	links := make([][]model.Link, len(labels))
	for a := range labels {
		links[a] = make([]model.Link, len(labels))
		for b := range labels {
			if a != b {
				links[a][b] = inSeries(rules[a][b].up, rules[b][a].down)
			}
		}
	}
	return links, nil
}

// rules returns rules[a][b], the rule on labels[a] for its traffic with labels[b].
func (n network) rules(labels []string) ([][]rule, error) {
	general, err := n.rule()
	if err != nil {
		return nil, err
	}
	rules := make([][]rule, len(labels))
	for a := range rules {
		rules[a] = slices.Repeat([]rule{general}, len(labels))
	}
	// A link replaces the network's rule and any earlier link; one with an unknown end does nothing.
	install := func(on, peer string, r rule) {
		a := slices.Index(labels, on)
		for b, label := range labels {
			if a >= 0 && peer != "" && strings.HasPrefix(label, peer) {
				rules[a][b] = r
			}
		}
	}
	for _, l := range n.Links {
		r, err := l.rule()
		if err != nil {
			return nil, fmt.Errorf("link from %q to %q: %w", l.From, l.To, err)
		}
		install(l.From, l.To, r)
		if l.Bidirectional {
			install(l.To, l.From, r)
		}
	}
	return rules, nil
}

func (n network) rule() (rule, error) {
	side := func(literal quality) (model.Link, error) {
		switch {
		case literal != quality{}:
			return literal.queue(false)
		case n.Bidirectional != nil:
			return n.Bidirectional.queue(true)
		}
		return model.Link{}, errors.New("it needs bidirectional, or both uplink and downlink")
	}
	up, upErr := side(n.Uplink)
	down, downErr := side(n.Downlink)
	if up.Bandwidth != 0 || down.Bandwidth != 0 {
		return rule{}, errors.New("its bandwidth is shared among each container's peers, which a fleet cannot express; put it on the links")
	}
	return rule{up, down}, cmp.Or(upErr, downErr)
}

func (l link) rule() (rule, error) {
	switch {
	case l.Properties != nil:
		half, err := l.Properties.queue(true)
		return rule{half, half}, err
	case l.Uplink != nil && l.Downlink != nil:
		up, upErr := l.Uplink.queue(false)
		down, downErr := l.Downlink.queue(false)
		return rule{up, down}, cmp.Or(upErr, downErr)
	}
	return rule{}, errors.New("it needs properties, or both uplink and downlink")
}

// inSeries returns the effect of crossing two independent queues.
func inSeries(a, b model.Link) model.Link {
	bandwidth := min(a.Bandwidth, b.Bandwidth)
	if bandwidth == 0 { // one or both are unlimited
		bandwidth = max(a.Bandwidth, b.Bandwidth)
	}
	return model.Link{
		Delay:     a.Delay + b.Delay,
		Jitter:    time.Duration(math.Round(math.Hypot(float64(a.Jitter), float64(b.Jitter)))), // variances add
		Loss:      a.Loss + b.Loss - a.Loss*b.Loss,
		Bandwidth: bandwidth,
	}
}
