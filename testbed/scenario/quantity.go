package scenario

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// A quantity is a kind of number: the units that it takes, and its range.
type quantity struct {
	units    map[string]string // each unit's size in the base unit, as an exact fraction; "" allows a bare number
	min, max string            // inclusive, as a user would write them
	example  string
	whole    bool // a count, so a fraction is a mistake
}

// The base units are nanoseconds, bytes, bits a second, events a second, and 1.
var (
	timeUnits = map[string]string{
		"ns": "1", "us": "1e3", "µs": "1e3", "μs": "1e3", "ms": "1e6", "s": "1e9",
	}
	// Minutes are kept from the short times, where "1m" would be a slip for "1ms".
	longTimeUnits = map[string]string{"ms": "1e6", "s": "1e9", "m": "60e9", "min": "60e9", "h": "3600e9"}
	byteUnits     = map[string]string{
		"B": "1", "kB": "1e3", "KB": "1e3", "MB": "1e6", "GB": "1e9", "TB": "1e12",
		"KiB": "0x1p10", "MiB": "0x1p20", "GiB": "0x1p30", "TiB": "0x1p40",
	}
	bitRateUnits = func() map[string]string {
		units := map[string]string{}
		for prefix, size := range map[string]string{"": "1", "k": "1e3", "K": "1e3", "M": "1e6", "G": "1e9"} {
			for _, unit := range []string{prefix + "bit", strings.ToLower(prefix) + "bit", prefix + "bit/s", prefix + "b/s", prefix + "bps"} {
				units[unit] = size
			}
		}
		return units
	}()
	rateUnits     = map[string]string{"/s": "1", "Hz": "1", "/min": "1/60", "/h": "1/3600"}
	percentUnits  = map[string]string{"%": "1/100"}
	fractionUnits = map[string]string{"%": "1/100", "": "1"}
	noUnit        = map[string]string{"": "1"}
)

// The exponent is kept short, since exact arithmetic would spell it out.
var numberAndUnit = regexp.MustCompile(`^([-+]?(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][-+]?\d{1,3})?) *(.*)$`)

// parse returns text in the base unit. The arithmetic is exact until the last
// step, so 0.1% and 0.001 are the same number.
func (q quantity) parse(text string) (float64, error) {
	value, err := q.exact(text)
	if err != nil {
		return 0, err
	}
	low, _ := q.exact(q.min)
	high, _ := q.exact(q.max)
	switch {
	case value.Cmp(low) < 0 || value.Cmp(high) > 0:
		return 0, fmt.Errorf("is out of range; write %s to %s", q.min, q.max)
	case q.whole && !value.IsInt():
		return 0, fmt.Errorf("is not a whole number; write it like %s", q.example)
	}
	f, _ := value.Float64()
	return f, nil
}

func (q quantity) exact(text string) (*big.Rat, error) {
	m := numberAndUnit.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return nil, fmt.Errorf("is not a number; write it like %s", q.example)
	}
	value, _ := new(big.Rat).SetString(m[1]) // the pattern admits only what parses
	unit := m[2]
	size, known := q.units[unit]
	switch {
	case known:
		factor, _ := new(big.Rat).SetString(size)
		return value.Mul(value, factor), nil
	case unit == "" && value.Sign() == 0:
		return value, nil // zero is zero in any unit
	case unit == "":
		return nil, fmt.Errorf("has no unit; write it like %s", q.example)
	case strings.HasPrefix(unit, ","):
		return nil, fmt.Errorf("has a comma; write decimals with a point and thousands without a mark, like %s", q.example)
	}
	return nil, q.unknownUnit(m[1], unit)
}

var (
	bytesASecond = regexp.MustCompile(`^[kKMG]?(Bps|B/s|Byte/s)$|^[mg]bps$`) // tc and Fogify take mbps for bytes
	vagueBytes   = regexp.MustCompile(`^(?i)[kmgt]i?b?$`)
)

func (q quantity) unknownUnit(number, unit string) error {
	switch {
	case q.units["bit"] != "" && bytesASecond.MatchString(unit):
		return fmt.Errorf("may mean bytes a second; write bits, like %s (a byte is 8 bits)", q.example)
	case q.units["B"] != "" && vagueBytes.MatchString(unit):
		return fmt.Errorf("has an unclear unit; write %s%siB (powers of 1024) or %[1]s%[2]sB (powers of 1000)", number, strings.ToUpper(unit[:1]))
	case q.units[""] != "":
		return fmt.Errorf("is not a plain number; write it like %s", q.example)
	}
	return fmt.Errorf("has the unknown unit %s; write it like %s", quote(unit), q.example)
}

// number reads a quantity in its base unit, and reports whether there was one.
func (p *parser) number(n *yaml.Node, key string, q quantity) (float64, bool) {
	text, ok := p.scalar(n, key)
	if !ok {
		return 0, false
	}
	value, err := q.parse(text)
	if err != nil {
		p.fail(n, "%s %s %v", key, quote(text), err)
	}
	return value, err == nil
}

// read stores a field's quantity in *into, which keeps its value if the key is
// absent or faulty.
func read(f fields, key string, q quantity, into *float64) bool {
	value, ok := f.parser.number(f.get(key), key, q)
	if ok {
		*into = value
	}
	return ok
}

// readRounded is read for what comes in whole base units.
func readRounded[T int | time.Duration | model.Bytes | model.BitRate](f fields, key string, q quantity, into *T) bool {
	value, ok := f.parser.number(f.get(key), key, q)
	if ok {
		*into = T(math.Round(value))
	}
	return ok
}

// count is a whole number from 1 to most.
func count(most int) quantity {
	return quantity{units: noUnit, min: "1", max: strconv.Itoa(most), example: "3", whole: true}
}
