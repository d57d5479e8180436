package reports

import (
	"encoding/json"
	"fmt"
	"math"
)

// A Figure is a number that may be unknown (NaN) or infinite. In JSON both are null.
type Figure float64

// Unknown is the figure that was not measured.
var Unknown = Figure(math.NaN())

// Finite reports whether the figure is an ordinary number.
func (f Figure) Finite() bool { return !math.IsNaN(float64(f)) && !f.infinite() }

func (f Figure) infinite() bool { return math.IsInf(float64(f), 0) }

// MarshalJSON keeps six decimals: a nanosecond, for milliseconds.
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

// format prints an ordinary number by the layout, and others as "∞" or "-".
func (f Figure) format(layout string) string {
	switch {
	case f.infinite():
		return "∞"
	case !f.Finite():
		return "-"
	}
	return fmt.Sprintf(layout, float64(f))
}

func (f Figure) millis() string { return f.format("%.1f") }

func (f Figure) signedPercent() string {
	if math.Abs(float64(f)) <= 0.005 {
		return "0%"
	}
	return (100 * f).format("%+.0f%%")
}

// times prints a factor.
func (f Figure) times() string {
	if f < 10 {
		return f.format("%.1f×")
	}
	return f.format("%.0f×")
}

// percent never rounds a part to none or to all.
func (f Figure) percent() string {
	switch {
	case f > 1e-6 && f <= 0.005:
		return "<1%"
	case f >= 0.995 && f < 1-1e-6:
		return ">99%"
	}
	return (100 * f).format("%.0f%%")
}
