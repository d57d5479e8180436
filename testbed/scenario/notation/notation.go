// Package notation reads and writes the values of a scenario file: numbers with their units, texts, lists and maps.
package notation

import (
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"fogstorm/planner/model"
)

// Unlimited is the bandwidth of zero.
const Unlimited = "unlimited"

// Decimal writes the shortest digits that read back as x.
func Decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// Time writes whole seconds as such, and any other time in milliseconds.
func Time(d time.Duration) string {
	if d > 0 && d%time.Second == 0 {
		return fmt.Sprintf("%ds", d/time.Second)
	}
	return Decimal(model.Millis(d)) + "ms"
}

// Bytes writes whole mebibytes as such, and any other size in bytes.
func Bytes(b model.Bytes) string {
	if b%model.MiB == 0 {
		return fmt.Sprintf("%dMiB", b/model.MiB)
	}
	return fmt.Sprintf("%dB", b)
}

// Bandwidth writes a rate in Mbit.
func Bandwidth(b model.BitRate) string {
	if b == 0 {
		return Unlimited
	}
	return Decimal(float64(b)/1e6) + "Mbit"
}

// Percent moves the decimal point, which is exact where multiplying by 100 is not.
func Percent(fraction float64) string {
	r, _ := new(big.Rat).SetString(Decimal(fraction) + "e2")
	decimals, _ := r.FloatPrec()
	return r.FloatString(decimals) + "%"
}

var (
	plainWord = regexp.MustCompile(`^(?:[\pL/]|\.\./)[\pL\d_./-]*$`)
	yamlWords = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off)$`)
)

// Text writes any text so that YAML reads it as that text, with quotes only where they are needed.
func Text(text string) string {
	if plainWord.MatchString(text) && !yamlWords.MatchString(text) {
		return text
	}
	return strconv.Quote(text) // Go's escapes are a subset of YAML's
}

// Join formats each item, and puts the separator between them.
func Join[V any](items []V, separator string, format func(V) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, separator)
}

// List writes texts as a list on one line, each in quotes.
func List(texts []string) string { return "[" + Join(texts, ", ", strconv.Quote) + "]" }

// Map writes a map on one line, in the order of its keys.
func Map[V any](m map[string]V, format func(V) string) string {
	entry := func(key string) string { return fmt.Sprintf("%q: %s", key, format(m[key])) }
	return "{" + Join(slices.Sorted(maps.Keys(m)), ", ", entry) + "}"
}
