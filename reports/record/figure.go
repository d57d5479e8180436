package record

import (
	"encoding/json"
	"fmt"
	"math"
)

// A Figure is a number that may be unknown (NaN) or infinite. In JSON both are null.
type Figure float64

// The figures that are not ordinary numbers.
var (
	Unknown  = Figure(math.NaN())  // it was not measured
	Infinity = Figure(math.Inf(1)) // such as the latency of a lost reading
)

// Finite reports whether the figure is an ordinary number.
func (f Figure) Finite() bool { return !math.IsNaN(float64(f)) && !f.Infinite() }

// Infinite reports whether the figure is known, but has no bound.
func (f Figure) Infinite() bool { return math.IsInf(float64(f), 0) }

// MarshalJSON keeps six decimals, which for milliseconds is a nanosecond.
func (f Figure) MarshalJSON() ([]byte, error) {
	if !f.Finite() {
		return []byte("null"), nil
	}
	if rounded := Figure(math.Round(float64(f)*1e6) / 1e6); rounded.Finite() {
		f = rounded
	}
	return json.Marshal(float64(f))
}

// UnmarshalJSON reads null as Unknown.
func (f *Figure) UnmarshalJSON(data []byte) error {
	*f = Unknown
	return json.Unmarshal(data, (*float64)(f))
}

// restoreInfinite makes figures infinite that were read from null, and that cannot be unknown.
func restoreInfinite(figures ...*Figure) {
	for _, f := range figures {
		if !f.Finite() {
			*f = Infinity
		}
	}
}

// Text prints an ordinary number by the layout, an infinite one as "∞", and an unknown one as "-".
func (f Figure) Text(layout string) string {
	switch {
	case f.Infinite():
		return "∞"
	case !f.Finite():
		return "-"
	}
	return fmt.Sprintf(layout, float64(f))
}

// Millis prints milliseconds to a tenth, without the unit.
func (f Figure) Millis() string { return f.Text("%.1f") }

// MillisWithUnit prints milliseconds to a tenth, as in "1.5 ms".
func (f Figure) MillisWithUnit() string { return f.Text("%.1f ms") }

// SignedPercent prints a change, as in "+12%".
func (f Figure) SignedPercent() string {
	if math.Abs(float64(f)) <= 0.005 {
		return "0%"
	}
	return (100 * f).Text("%+.0f%%")
}

// Times prints a factor, as in "2.5×".
func (f Figure) Times() string {
	if f < 10 {
		return f.Text("%.1f×")
	}
	return f.Text("%.0f×")
}

// Percent prints a share. It never rounds a part to 0% or to 100%.
func (f Figure) Percent() string {
	switch {
	case f > 1e-6 && f <= 0.005:
		return "<1%"
	case f >= 0.995 && f < 1-1e-6:
		return ">99%"
	}
	return (100 * f).Text("%.0f%%")
}

// An Interval is a low and a high bound.
type Interval [2]Figure

// Millis prints an interval of milliseconds, or "-" for nil.
func (i *Interval) Millis() string {
	if i == nil {
		return "-"
	}
	return i[0].Millis() + " to " + i[1].Millis()
}

// A Recovery says how an event ended for a placement.
type Recovery string

// The ways in which an event can end.
const (
	Undisturbed     Recovery = "undisturbed"
	Recovered       Recovery = "recovered"
	NotRecovered    Recovery = "not recovered"
	RecoveryUnknown Recovery = "unknown"
)

// RecoveryOf classifies a time to recover.
func RecoveryOf(seconds Figure) Recovery {
	switch {
	case seconds.Infinite():
		return NotRecovered
	case !seconds.Finite():
		return RecoveryUnknown
	case seconds == 0:
		return Undisturbed
	}
	return Recovered
}

// RecoveryTime prints seconds to recover. It never rounds a disturbance to zero.
func (f Figure) RecoveryTime() string {
	switch RecoveryOf(f) {
	case Undisturbed:
		return "0 s"
	case Recovered:
		return max(f, 0.1).Text("%.1f s")
	}
	return string(RecoveryOf(f))
}
