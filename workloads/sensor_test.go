package workloads

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
)

func TestBeforeCountsWhatIsDue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Sensor{
			Rate: rapid.Float64Range(0.1, 1e4).Draw(t, "rate"), Batch: rapid.IntRange(1, 50).Draw(t, "batch"),
			Phase: rapid.Float64Range(0, 0.999).Draw(t, "phase"),
		}
		at := time.Duration(rapid.Int64Range(0, int64(time.Hour)).Draw(t, "at"))
		n := s.Before(at)
		if n%s.Batch != 0 || s.Due(n) < at-time.Microsecond || n > 0 && s.Due(n-1) > at+time.Microsecond {
			t.Fatalf("Before(%v) = %d, but reading %[2]d is due at %v", at, n, s.Due(n))
		}
	})
}

func TestSensorsShareTheRateAndRepeat(t *testing.T) {
	fleet := model.Fleet{Devices: []model.Device{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
	job := model.Job{Operators: []model.Operator{{Name: "in", At: map[string]float64{"a": 0.8, "c": 0.2}, Rate: 50, Batch: 1, Size: 64}}}
	sensors := Sensors(fleet, job, 1)
	if len(sensors) != 2 || sensors[0].Rate != 40 || sensors[1].Rate != 10 || sensors[1].Device != "c" {
		t.Fatalf("sensors = %+v, want 40/s on a and 10/s on c", sensors)
	}
	if gap := sensors[0].Due(8) - sensors[0].Due(7); gap.Round(time.Microsecond) != 25*time.Millisecond {
		t.Errorf("readings are %v apart, want 25ms", gap)
	}
	same, other := Sensors(fleet, job, 1)[0], Sensors(fleet, job, 2)[0]
	if !bytes.Equal(sensors[0].Reading(3), same.Reading(3)) || bytes.Equal(sensors[0].Reading(3), other.Reading(3)) {
		t.Error("readings do not follow the seed")
	}
	for n := range 1000 {
		var values map[string]*float64
		if reading := same.Reading(n); len(reading) != 64 || json.Unmarshal(reading, &values) != nil || len(values) != 3 {
			t.Fatalf("reading %d = %q, want three values in 64 bytes of JSON", n, reading)
		}
	}
}
