package scenario

import (
	"fmt"
	"strconv"

	"gopkg.in/yaml.v3"
)

// A Slowdown says how many times slower than life a scenario is to run. It is also the value of a flag.
type Slowdown int

const (
	// AutoSlowdown leaves the factor to the run, which picks the least that its hosts can carry.
	AutoSlowdown Slowdown = 0
	// MaxSlowdown is the greatest factor. At that, the least cap of 0.05 core has the least quota, 1 ms, in the longest period, 1 s.
	MaxSlowdown = 50
)

func (s Slowdown) String() string {
	if s == AutoSlowdown {
		return "auto"
	}
	return strconv.Itoa(int(s))
}

// Set reads "auto" or a factor.
func (s *Slowdown) Set(text string) error {
	if text == AutoSlowdown.String() {
		*s = AutoSlowdown
		return nil
	}
	factor, err := strconv.Atoi(text)
	if err != nil || factor < 1 || factor > MaxSlowdown {
		return fmt.Errorf("write auto, or a whole number from 1 to %d", MaxSlowdown)
	}
	*s = Slowdown(factor)
	return nil
}

// Type names the value in a command's help.
func (Slowdown) Type() string { return "N" }

var slowdown = codec[Slowdown]{
	schema: choiceSchema(AutoSlowdown.String()).or(count(MaxSlowdown).schema),
	write:  Slowdown.String,
	read: func(r *reader, n *yaml.Node, key string) (s Slowdown, ok bool) {
		text, ok := r.Scalar(n, key)
		if !ok {
			return s, false
		}
		err := s.Set(text)
		if err != nil {
			r.Fail(n, "%s cannot be %s; %v", key, quote(text), err)
		}
		return s, err == nil
	},
}
