package analysis

import (
	"strings"
	"testing"

	"fogstorm/reports/record"
)

func TestACapThatIsNotTheDeclaredOneMakesARunNotValid(t *testing.T) {
	for want, found := range map[string]record.FoundCap{
		"":                                      {CPU: 0.19992, MemoryMiB: 512},
		"gw has 0.21 in place of 0.2 cores":     {CPU: 0.20997, MemoryMiB: 512},
		"gw has no limit in place of 0.2 cores": {MemoryMiB: 512},
		"gw has 256 in place of 512 MiB":        {CPU: 0.2, MemoryMiB: 256},
		"gw has no limit in place of 512 MiB":   {CPU: 0.2},
	} {
		trial := record.Trial{Caps: []record.CapReading{{Device: "fog", CPU: 1, MemoryMiB: 512, Found: record.FoundCap{CPU: 1, MemoryMiB: 512}}, {Device: "gw", CPU: 0.2, MemoryMiB: 512, Found: found}}}
		s := Summarize(&record.Run{Finished: true, Trials: []record.Trial{trial, trial}})
		if s.Valid != (want == "") || want != "" && strings.Count(strings.Join(s.Caveats, "\n"), want) != 1 {
			t.Errorf("%+v: valid %t, caveats %q; want %q once", found, s.Valid, s.Caveats, want)
		}
	}
}
