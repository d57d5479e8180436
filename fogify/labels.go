package fogify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"fogstorm/planner/model"
)

const (
	controlName = "nimbus"
	maxLabel    = 63 // a DNS label's length
)

// labelsFor returns a label for each device and one for the control service.
// Labels are also host names, and Fogify matches the far end of a link as a
// prefix (gw-1 also catches gw-10), so none may begin another.
//
// A device keeps its name where that is safe. Otherwise it gets the name's
// slug, or, if that is no better, the slug after its number: d01-gw-1. Numbers
// are equally wide, so two numbered labels never clash.
func labelsFor(names []string) (devices []string, control string) {
	labels := make([]string, len(names), len(names)+1)
	var derived, own []int
	for i, name := range names {
		labels[i] = slug(name)
		if labels[i] == name {
			own = append(own, i)
		} else {
			derived = append(derived, i)
		}
	}
	controlClashes := slices.ContainsFunc(labels, func(l string) bool {
		return strings.HasPrefix(l, controlName) || strings.HasPrefix(controlName, l)
	})
	labels = append(labels, controlName)

	numbered := make([]bool, len(labels))
	number := func(i int) {
		width := len(strconv.Itoa(len(labels)))
		labels[i] = shorten(fmt.Sprintf("d%0*d-%s", width, i+1, labels[i]))
		numbered[i] = true
	}
	unsafe := func(i int) bool {
		for j, other := range labels {
			if j != i && (strings.HasPrefix(other, labels[i]) || numbered[j] && strings.HasPrefix(labels[i], other)) {
				return true
			}
		}
		// A resolver takes "10" or "0x1f" for an address.
		return labels[i] == "localhost" || labels[i][0] <= '9'
	}

	if controlClashes {
		number(len(names))
	}
	for changed := true; changed; {
		changed = false
		for _, i := range slices.Concat(derived, own) { // a derived label gives way to a device's own name
			if !numbered[i] && unsafe(i) {
				number(i)
				changed = true
			}
		}
	}
	return labels[:len(names)], labels[len(names)]
}

// slug returns name in lower-case ASCII letters, digits and inner hyphens:
// "Küche 1" becomes "kuche-1".
func slug(name string) string {
	var b strings.Builder
	for _, r := range strings.ToLower(norm.NFKD.String(name)) {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9', r == '-':
			b.WriteRune(r)
		case unicode.IsMark(r): // an accent, split from its letter
		case !strings.HasSuffix(b.String(), "-"):
			b.WriteByte('-')
		}
	}
	return cmp.Or(shorten(strings.TrimLeft(b.String(), "-")), "device")
}

func shorten(label string) string {
	return strings.TrimRight(label[:min(len(label), maxLabel)], "-")
}

// Hostnames returns the host name that [Render] gives each of the fleet's devices.
func Hostnames(fleet model.Fleet) []string {
	labels, _ := labelsFor(fleet.Names())
	return labels
}

// TakenNames returns the host names that mean something else in a rendered fleet, and so cannot be a service's.
func TakenNames(fleet model.Fleet) []string {
	labels, control := labelsFor(fleet.Names())
	return append(labels, control, "localhost")
}
