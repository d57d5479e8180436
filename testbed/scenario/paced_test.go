package scenario

import (
	"strings"
	"testing"

	"fogstorm/planner/model"
)

func TestOnlyASpoutThatAsksIsPaced(t *testing.T) {
	inProject(t)
	for entry, want := range map[string]bool{
		"rate: 20/s": false, "rate: 20/s, paced: true": true, "rate: 20/s, paced: true, replace: true": false,
	} {
		s := mustParseJob(t, ownJar, "{name: lines, at: gw, "+entry+"}")
		same(t, entry, operatorNamed(s, "lines").Paced, want)
	}
	steps, err := mustParseJob(t, ownJar, "{name: lines, at: gw, rate: 20/s, paced: true}").Sweep("rate=70")
	if err != nil {
		t.Fatal(err)
	}
	same(t, "the rate of a sweep", operatorNamed(steps[0].Scenario, "lines").Rate, 70)
}

func TestMistakesWithPacedAndKeepsState(t *testing.T) {
	inProject(t)
	for operators, want := range map[string]string{
		"{name: lines, at: gw, paced: true}":                            "needs the rate",
		"{name: lines, at: gw, rate: 5/s, paced: true, since: sent}":    "remove since or paced",
		"{name: lines, at: gw, keeps_state: true}":                      "is for bolts",
		ownSpout + ", {name: split, paced: true}":                       "is for spouts",
		ownSpout + ", {name: rank, parallelism: 2}":                     "may keep state",
		ownSpout + ", {name: rank, parallelism: 2, keeps_state: true}":  "its one instance keeps state",
		ownSpout + ", {name: rank, parallelism: 2, keeps_state: maybe}": "neither true nor false",
	} {
		if _, err := parseJob(t, ownJar, operators); err == nil || strings.Count(err.Error(), want) != 1 {
			t.Errorf("%s: got %v, want %q once", operators, err, want)
		}
	}
}

func TestWhatProfileFoundOfStateOverrulesTheGuess(t *testing.T) {
	inProject(t)
	for entry, want := range map[string]string{
		"work: 1ms": guessedState, "keeps_state: true": knownState, "keeps_state: false": oneInstance, "keeps_state: false, parallelism: 2": "",
	} {
		s := mustParseJob(t, ownJar, ownSpout+", {name: rank, "+entry+"}")
		same(t, entry, s.Unsplit(operatorNamed(s, "rank")), want)
	}
	s := mustParseJob(t, ownJar, ownSpout)
	same(t, "the warnings that name rank as kept whole", len(where(s.Warnings, func(w string) bool {
		return strings.Contains(w, "single: false") && strings.Contains(w, `"rank"`)
	})), 1)
}

func TestAProfiledSpoutCanBeReplacedAsItIs(t *testing.T) {
	inProject(t)
	const profiled = "name: lines, at: gw, rate: 20/s, size: 12B, types: {line: string, sent: date}"
	mustParseJob(t, ownJar, "{"+profiled+"}")
	s := mustParseJob(t, ownJar, "{replace: true, "+profiled+"}")
	same(t, "untyped", len(s.Untyped()), 0)
	if all := strings.Join(s.Warnings, "\n"); strings.Contains(all, "sent whole") {
		t.Error(all)
	}
}

func TestLearntTypesGiveTheReadingsThatWrittenOnesDo(t *testing.T) {
	inProject(t)
	const replaced = "name: lines, at: gw, rate: 900/s, replace: true"
	s := mustParseJob(t, ownJar, "{"+replaced+"}")
	same(t, "untyped", s.Untyped(), []string{"lines"})
	restored, err := s.With(Overrides{Restored: s.Untyped()})
	if err != nil {
		t.Fatal(err)
	}
	if o := operatorNamed(restored, "lines"); !o.Own || !o.Paced || o.Rate != restoredRate {
		t.Errorf("the restored spout is %+v", o)
	}
	typed, err := s.With(Overrides{Types: map[string]map[string]string{"lines": {"sent": "double"}}})
	if err != nil {
		t.Fatal(err)
	}
	values := func(s *Scenario) []model.Value { return operatorNamed(s, "lines").Feed.Values }
	same(t, "values", values(typed), values(mustParseJob(t, ownJar, "{"+replaced+", types: {sent: double}}")))
	same(t, "the original's untyped", s.Untyped(), []string{"lines"})
}

func TestPacingHidesNoBroker(t *testing.T) {
	inProject(t)
	const paced = "{name: lines, at: gw, rate: 5/s, paced: true}"
	same(t, "hidden waits without services", len(mustParseJob(t, ownJar, paced).HiddenWaits()), 0)
	s, err := Parse("s.yaml", append(jobScenario(ownJar, paced), "services: [{name: mqtt, image: mosquitto, at: gw}]"...))
	if err != nil {
		t.Fatal(err)
	}
	wantPhrases(t, "with a service", s.HiddenWaits(), "may read one of the services")

	inProject(t)
	job := submitted()
	job.Components[0].Class = "org.apache.storm.kafka.spout.KafkaSpout"
	if _, err := parseSubmitted(t, job, ownJar, paced); err == nil || !strings.Contains(err.Error(), "reads Kafka") {
		t.Errorf("a paced KafkaSpout: got %v, want it refused", err)
	}
}
