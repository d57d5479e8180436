package trial

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/ledger"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/wire"
)

// The tasks of a job whose keyed operator "sum" stays on a and on b, and takes what c sends on either.
const (
	inA = iota + 1
	inB
	inC
	sumA
	sumB
)

func localKeys(field string, failover *model.Failover) *keyCheck {
	operators := []model.Operator{{Name: "in"}, {Name: "sum", Inputs: []string{"in"}, Key: []string{field}, KeyScope: model.DeviceScope}}
	return newKeyCheck(&job{
		TrialSpec: run.TrialSpec{Scenario: &scenario.Scenario{Job: model.Job{Operators: operators}}},
		result: Result{Trial: record.Trial{Plan: model.Plan{
			Shares: model.Shares{"sum": {"a": 0.5, "b": 0.5}}, Routes: map[string]model.Route{"sum": {Local: true}}, Failover: failover,
		}}},
		planned: map[int]ledger.Instance{
			inA: {Operator: "in", Device: "a"}, inB: {Operator: "in", Device: "b"}, inC: {Operator: "in", Device: "c"},
			sumA: {Operator: "sum", Device: "a"}, sumB: {Operator: "sum", Device: "b"},
		},
	})
}

// sent is the report of a tuple that has gone from one task to another.
func sent(hash uint64, key string, from, to int) DeviceReport {
	return DeviceReport{Report: wire.Report{
		Spans: []wire.Span{{ID: wire.SpanID(to<<40 + 1), Parent: wire.SpanID(from<<40 + 1)}},
		Notes: []wire.Note{{Kind: wire.Key, Task: to, Body: fmt.Appendf(nil, "%x %d %s", hash, from, key)}},
	}}
}

func TestOnlyAKeyThatIsWronglySplitFailsATrial(t *testing.T) {
	onA, onB := sent(1, "oven 7", inA, sumA), sent(1, "oven 7", inB, sumB)
	stray, pause := sent(2, "other", inA, sumB), DeviceReport{}
	const split = `the key "oven 7" (machine) reached two instances of sum, on a and on b, so its results are wrong: its key_scope is device`
	for name, c := range map[string]struct {
		failover *model.Failover
		reports  []DeviceReport
		want     string
	}{
		"each key at home":                    {nil, []DeviceReport{onA, sent(2, "oven 8", inB, sumB), onA}, ""},
		"one key at two homes":                {nil, []DeviceReport{onA, onB}, split},
		"a key that two JVMs hash apart":      {nil, []DeviceReport{sent(1, "k", inC, sumA), sent(1, "k", inC, sumB)}, "hashCode"},
		"two homes under failover":            {&model.Failover{}, []DeviceReport{onA, onB}, split},
		"two homes, and a failure later":      {&model.Failover{}, []DeviceReport{onA, onB, pause, stray}, split},
		"a move within a route":               {&model.Failover{}, []DeviceReport{sent(1, "k", inC, sumA), sent(1, "k", inC, sumB)}, ""},
		"a move off the route":                {&model.Failover{}, []DeviceReport{onA, pause, stray, pause, onB}, ""},
		"a move that is reported a bit later": {&model.Failover{}, []DeviceReport{onA, onB, stray}, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			check := localKeys("machine", c.failover)
			for _, report := range c.reports {
				check.enter(report)
				time.Sleep(watchEvery)
				if report.Spans == nil {
					time.Sleep(time.Minute)
				}
			}
			if err := check.verdict(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		})
	}
}

func TestAKeyThatMayBeASecretIsNotQuoted(t *testing.T) {
	check := localKeys("accessToken", nil)
	check.enter(sent(1, "hunter22", inA, sumA))
	check.enter(sent(1, "hunter22", inB, sumB))
	if err := check.verdict(); err == nil || strings.Contains(err.Error(), "hunter22") || !check.split.OwnFault {
		t.Errorf("got %+v, want the placement's own fault, without the key", check.split)
	}
}

// A bolt with keys on only some of its inputs has no Key, so nothing tells whether one is a secret.
func TestAKeyOfUnknownFieldsIsNotQuoted(t *testing.T) {
	check := localKeys("", nil)
	check.job.Operators[1].Key = nil
	check.enter(sent(1, "hunter22", inA, sumA))
	check.enter(sent(1, "hunter22", inB, sumB))
	if err := check.verdict(); err == nil || !strings.Contains(err.Error(), "a key reached two instances of sum, on a and on b") {
		t.Errorf("got %v, want a split key without its text", err)
	}
}

func TestAmongMillionsOfKeysAFewSplitOnesAreFoundInBoundedMemory(t *testing.T) {
	check, hashes := localKeys("machine", nil), rand.New(rand.NewPCG(1, 2))
	var split []uint64
	for n := range 2_000_000 {
		hash := hashes.Uint64()
		check.add(sumA, wire.KeySeen{Hash: hash, Sender: inA})
		if n%50_000 == 0 {
			split = append(split, hash)
		}
	}
	if len(check.seen) > mostKeys || check.verdict() != nil {
		t.Fatalf("%d keys are remembered, with the verdict %v", len(check.seen), check.verdict())
	}
	for _, hash := range split {
		check.add(sumB, wire.KeySeen{Hash: hash, Sender: inB})
	}
	if check.verdict() == nil {
		t.Errorf("none of %d split keys was found", len(split))
	}
}
