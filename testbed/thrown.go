package testbed

import (
	"fmt"
	"slices"
	"strings"

	"fogstorm/planner/model"
	"fogstorm/testbed/wire"
)

// framesShown are those nearest to where each exception was thrown.
const framesShown = 5

// thrown returns the failure of a task that threw, and records where.
func (t *trial) thrown(device string, note wire.Note) failure {
	trace := string(note.Body)
	t.record.Log = briefTrace(trace)
	cause := trace
	if i := strings.LastIndex(trace, "\nCaused by: "); i >= 0 {
		cause = trace[i+len("\nCaused by: "):]
	}
	cause, _, _ = strings.Cut(cause, "\n")
	remedy := ""
	switch kind, _, _ := strings.Cut(cause, ":"); kind {
	case "java.lang.ClassNotFoundException", "java.lang.NoClassDefFoundError":
		remedy = "; add the jar with that class to import.jar"
	case "java.lang.NoSuchMethodError", "java.lang.NoSuchFieldError", "java.lang.AbstractMethodError":
		remedy = "; the job was built against another version of Storm or of a library"
	case "java.lang.ClassCastException":
		if slices.ContainsFunc(t.scenario.Job.Operators, func(o model.Operator) bool { return !o.Own }) {
			remedy = "; if the value comes from a replaced operator, give that the Java types of its fields, as in types: {word: string}"
		}
	case "java.net.UnknownHostException", "java.net.ConnectException":
		remedy = "; only what the scenario lists under services can be reached"
	}
	if strings.Contains(cause, "Class is not registered") {
		remedy = "; any cluster needs that class in topology.kryo.register to send it between workers; add it there, in the job or in import.conf"
	}
	return failure(fmt.Sprintf("%s on %s threw %s%s", t.instances[note.Task].Operator, device, cause, remedy))
}

// briefTrace returns a Java stack trace's exceptions with their first frames, indented like a log's end.
func briefTrace(trace string) string {
	var lines []string
	frames := 0
	for line := range strings.Lines(trace) {
		if frames++; !strings.HasPrefix(line, "\t") {
			frames = 0
		}
		if frames <= framesShown && len(lines) < 40 {
			lines = append(lines, "    "+strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  "))
		}
	}
	return strings.Join(lines, "\n")
}
