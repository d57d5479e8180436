package trace

import (
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"
)

// published is a whole file, by column. Those in testdata have the shapes in which readings are published.
type published struct {
	cells map[string][]string
	gaps  map[float64]int // how often each comes, after the first row
	names []string
}

func readPublished(t *testing.T, name string, spec spec) published {
	t.Helper()
	spec.File = filepath.Join("testdata", name)
	f, err := Open(spec)
	if err != nil {
		t.Fatal(err)
	}
	p := published{cells: map[string][]string{}, gaps: map[float64]int{}}
	for _, c := range f.Columns {
		p.names = append(p.names, c.Name)
	}
	for row, err := range f.Rows() {
		values, valueErr := f.Values(row)
		if err != nil || valueErr != nil {
			t.Fatal(err, valueErr)
		}
		if len(p.cells) > 0 {
			p.gaps[row.Gap]++
		}
		for i, name := range p.names {
			p.cells[name] = append(p.cells[name], values[i])
		}
	}
	return p
}

func (p published) count(value string, columns ...string) (n int) {
	for _, column := range columns {
		for _, cell := range p.cells[column] {
			if cell == value {
				n++
			}
		}
	}
	return n
}

func extremes(cells []string) [2]float64 {
	var xs []float64
	for _, cell := range cells {
		if x, err := strconv.ParseFloat(cell, 64); err == nil {
			xs = append(xs, x)
		}
	}
	return [2]float64{slices.Min(xs), slices.Max(xs)}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestMachineTemperatures(t *testing.T) {
	p := readPublished(t, "machine.csv", spec{Time: []string{"timestamp"}, Columns: columns("timestamp", "value")})
	same(t, "steps", p.gaps, map[float64]int{300: 12, 0: 1})
	least := extremes(p.cells["value"])[0]
	same(t, "the least", strconv.FormatFloat(least, 'f', 4, 64), "3.1483")
	same(t, "its time", p.cells["timestamp"][slices.Index(p.cells["value"], formatNumber(least, ""))], `"2025-02-10 08:25:00"`)
}

func TestWeatherStation(t *testing.T) {
	p := readPublished(t, "weather-station.csv", spec{Time: []string{"1", "2"}, Missing: []string{"-9999"}})
	const radiation, air = "RADIAÇÃO (KJ/m²)", "TEMPERATURA DO AR, HORÁRIA (°C)"
	same(t, "steps", p.gaps, map[float64]int{3600: 5})
	same(t, "columns beside the time", len(p.names), 5)
	same(t, "missing", []int{p.count(Null, p.names...), p.count(Null, radiation), p.count(Null, air)}, []int{6, 4, 1})
	same(t, "the first temperature", p.cells[air][0], "18.4")
	same(t, "temperatures", extremes(p.cells[air]), [2]float64{12.1, 18.4})
}

func TestBuoy(t *testing.T) {
	p := readPublished(t, "buoy.txt", spec{Missing: []string{"MM"}})
	when := func(row int) (parts []string) {
		for _, name := range []string{"YY", "MM", "DD", "hh", "mm"} {
			parts = append(parts, p.cells[name][row])
		}
		return parts
	}
	same(t, "columns", len(p.names), 12)
	same(t, "the first row", when(0), []string{"2024", "9", "2", "0", "20"})
	same(t, "the last row", when(5), []string{"2024", "9", "1", "22", "40"})
	same(t, "a value with a plus", p.cells["PTDY"][0], "0.8")
	same(t, "missing", []int{p.count(Null, "WTMP"), p.count(Null, "WSPD"), p.count(Null, "WVHT"), p.count(Null, "ATMP", "TIDE")},
		[]int{2, 1, 3, 2 * 6})

	paced := readPublished(t, "buoy.txt", spec{Missing: []string{"MM"}, Time: p.names[:5]})
	slices.Reverse(paced.cells["PRES"])
	same(t, "oldest first", slices.Equal(paced.cells["PRES"], p.cells["PRES"]), true)
	same(t, "steps", paced.gaps, map[float64]int{600: 3, 1200: 1, 3000: 1})
}

func TestBuses(t *testing.T) {
	p := readPublished(t, "buses.csv", spec{Time: []string{"1"}})
	span := 0.0
	for gap, times := range p.gaps {
		span += gap * float64(times)
	}
	same(t, "seconds", span, 21)
	same(t, "rows and columns beside the time", []int{len(p.cells["13"]), len(p.names)}, []int{6, 14})
	same(t, "vehicles", len(slices.Compact(slices.Sorted(slices.Values(p.cells["13"])))), 4)
	same(t, "missing", []int{p.count(Null, "4"), p.count(Null, "2")}, []int{2, 1})
	same(t, "ids", p.cells["4"][:2], []string{`"00080001"`, `"027C1002"`})
	same(t, "delays", extremes(p.cells["11"]), [2]float64{-610, 1830})
}

func TestMote(t *testing.T) {
	p := readPublished(t, "mote.txt", spec{})
	heat := p.cells["Temperature"]
	same(t, "rows", len(heat), 8)
	same(t, "events", []int{p.count("1", "Label"), slices.Index(p.cells["Label"], "1") + 1}, []int{3, 4})
	same(t, "the peak", []string{p.cells["Reading#"][4], heat[4]}, []string{"5", "44.62"})
	same(t, "other temperatures", extremes(slices.Concat(heat[:3], heat[6:])), [2]float64{21.97, 22.84})
}
