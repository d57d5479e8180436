package trial

import "fogstorm/testbed/wire"

// enterSince records where spouts have found their messages' time. All tasks of a spout must find it in one place, throughout.
func (j *job) enterSince(notes []wire.Note) {
	r := &j.result
	for _, n := range notes {
		if n.Kind != wire.Since {
			continue
		}
		if r.Since == nil {
			r.Since = map[string]string{}
		}
		spout, field := r.Tasks[n.Task].Operator, string(n.Body)
		if earlier, noted := r.Since[spout]; noted && earlier != field {
			field = ""
		}
		r.Since[spout] = field
	}
}
