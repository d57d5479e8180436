package fogify

import (
	"math"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// queue reads the quality under a key, and returns what one queue does to packets.
func (r *reader) queue(parent mapping, key string, split bool) model.Link {
	m, _ := r.mapping(parent.values[key], key, "{latency: {delay: 10ms}, bandwidth: 20Mbit}")
	r.ignoreOthers(m, "a quality", "latency", "drop", "bandwidth")
	var latency mapping
	if n := m.values["latency"]; n != nil {
		latency, _ = r.mapping(n, "latency", "{delay: 10ms}")
		r.ignoreOthers(latency, "latency", "delay", "deviation", "correlation")
	}

	var q quality
	q.Latency.Delay = r.delay(latency.values["delay"], "delay", split)
	if n := latency.values["deviation"]; latency.has("delay") {
		q.Latency.Deviation = r.delay(n, "deviation", split)
	} else if n != nil {
		r.warn(n, "Fogify ignores a deviation without a delay; give it one")
	}
	q.Drop = r.drop(m.values["drop"], split)
	if n := latency.values["correlation"]; n != nil && !latency.has("deviation") {
		r.warn(n, "a correlation without a deviation makes Fogify lose this delay and drop; add a deviation, or remove the correlation")
		q = quality{}
	} else if n != nil {
		r.warn(n, "correlation is not read; each packet's jitter is drawn on its own")
	}
	l, _ := q.queue(split) // each field has been checked
	l.Bandwidth = r.bandwidth(m.values["bandwidth"])
	return l
}

// delay checks a time, and returns it as parseDelay takes it, or else "".
func (r *reader) delay(n *yaml.Node, key string, split bool) string {
	if n == nil {
		return ""
	}
	number, unit, ok := amount(n)
	text := decimal(number) + unit
	side, err := parseDelay(text, split)
	if !ok || err != nil || key == "deviation" && isNumber(n) {
		r.fail(n, "%s is %s, and Fogify takes only a number followed by ms or s; write it like 10ms or 0.5ms", key, describe(n))
		return ""
	}
	if side > maxDelay && key == "delay" {
		r.warn(n, "Fogify cuts the delay %s to %vs in each queue", describe(n), maxDelay.Seconds())
	}
	if split {
		r.checkHalving(n, key, number, unit)
	}
	return text
}

// drop checks a loss, and returns it as parseDrop takes it, or else "".
func (r *reader) drop(n *yaml.Node, split bool) string {
	if n == nil {
		return ""
	}
	number, unit, ok := amount(n)
	text := decimal(number) + unit
	if _, err := parseDrop(text, split); !ok || err != nil || split && isNumber(n) {
		r.fail(n, "drop is %s, which Fogify does not take as a percentage here; write it like 0.1%%", describe(n))
		return ""
	}
	if unit == "" && number > 0 {
		r.warn(n, "Fogify takes the drop %s as %s%%, not as a fraction; write the %% sign", describe(n), decimal(number))
	}
	if split {
		r.checkHalving(n, "drop", number, unit)
	}
	return text
}

// checkHalving warns where splitting a value over two queues changes it by more than 2%.
func (r *reader) checkHalving(n *yaml.Node, key string, number float64, unit string) {
	if whole := 2 * rounded(number/2, 2); math.Abs(whole-number) > 0.02*number {
		r.warn(n, "Fogify halves the %s %s and rounds it to two decimals, which makes it %s%s in all; uplink and downlink are taken as written", key, describe(n), decimal(whole), unit)
	}
}

// bandwidth reads a rate as Linux tc does, in whole bits a second.
func (r *reader) bandwidth(n *yaml.Node) model.BitRate {
	if n == nil || n.Tag == "!!null" {
		return 0
	}
	const oneByte, fastest = 8, 1e18
	bits, err := parseBandwidth(n.Value)
	if err != nil {
		r.warn(n, "bandwidth is %s, which Fogify makes 1 byte a second; write a number above 0 and a unit with no space, like 20Mbit", describe(n))
		return oneByte
	}
	bits = model.BitRate(min(max(1, math.Round(float64(bits))), fastest))
	if strings.HasSuffix(strings.ToLower(n.Value), "bps") {
		r.warn(n, "Fogify counts bps in bytes a second, so %s is %sMbit; write kbit, Mbit or Gbit for bits", describe(n), decimal(float64(bits)/1e6))
	}
	return bits
}
