package reports

import (
	"strings"
	"testing"
)

func TestACapThatIsNotTheDeclaredOneMakesARunNotValid(t *testing.T) {
	for want, found := range map[string]FoundCap{
		"":                                      {CPU: 0.19992, MemoryMiB: 512},
		"gw has 0.21 in place of 0.2 cores":     {CPU: 0.20997, MemoryMiB: 512},
		"gw has no limit in place of 0.2 cores": {MemoryMiB: 512},
		"gw has 256 in place of 512 MiB":        {CPU: 0.2, MemoryMiB: 256},
		"gw has no limit in place of 512 MiB":   {CPU: 0.2},
	} {
		trial := Trial{Caps: []CapReading{{"fog", 1, 512, FoundCap{CPU: 1, MemoryMiB: 512}}, {"gw", 0.2, 512, found}}}
		s := Summarize(&Run{Finished: true, Trials: []Trial{trial, trial}})
		if s.Valid != (want == "") || want != "" && strings.Count(strings.Join(s.Caveats, "\n"), want) != 1 {
			t.Errorf("%+v: valid %t, caveats %q; want %q once", found, s.Valid, s.Caveats, want)
		}
	}
}
