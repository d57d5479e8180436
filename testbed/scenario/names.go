package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

const maxNameLength = 100 // characters

// checkName allows any printable text: a name is never code, wherever it goes.
func checkName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("is blank; write a name")
	case utf8.RuneCountInString(name) > maxNameLength:
		return fmt.Errorf("is longer than %d characters; shorten it", maxNameLength)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, isControl):
		return errors.New("has a control character; remove it")
	}
	return nil
}

// name reads the name of a scenario, device or operator.
func (p *parser) name(n *yaml.Node, key string) (string, bool) {
	name, ok := p.scalar(n, key)
	if !ok {
		return "", false
	}
	if err := checkName(name); err != nil {
		p.fail(n, "%s %s %v", key, quote(name), err)
		return "", false
	}
	if n.Tag == "!!null" {
		p.fail(n, "%s is %s, which YAML reads as no value; write a name, or put this one in quotes", key, name)
	}
	return name, true
}

// A roster knows which devices each name stands for.
type roster struct {
	devices []string         // in the fleet's order
	names   []string         // of groups and devices, as declared
	members map[string][]int // positions in devices, for each of names
	// faulted holds how the names begin that a mistake kept from being
	// declared. Using one of those is not a second mistake.
	faulted []string
}

func (r *roster) add(name string, members ...int) {
	r.names = append(r.names, name)
	r.members[name] = members
}

func (r *roster) excuses(name string) bool {
	return slices.ContainsFunc(r.faulted, func(start string) bool { return strings.HasPrefix(name, start) })
}

// group returns the devices that one name stands for, or nil after a mistake.
func (p *parser) group(n *yaml.Node, key string) []int {
	name, ok := p.scalar(n, key)
	members, known := p.roster.members[name]
	if ok && !known && !p.roster.excuses(name) {
		p.fail(n, "%s names the unknown device %s; %s", key, quote(name), guessOr(name, p.roster.names, "declare it under devices"))
	}
	return members
}

// groups returns, in the fleet's order, the devices that a name or a list of
// names stands for, and whether every name was known.
func (p *parser) groups(names []*yaml.Node, key string) (members []int, ok bool) {
	ok = len(names) > 0
	for _, n := range names {
		group := p.group(n, key)
		members, ok = append(members, group...), ok && group != nil
	}
	slices.Sort(members)
	return slices.Compact(members), ok
}
