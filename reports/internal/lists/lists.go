// Package lists has the operations on slices that the standard library lacks. None of them changes its argument.
package lists

import "slices"

// Where returns the items that match.
func Where[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

// Find returns the first item that matches, and whether there is one.
func Find[T any](items []T, match func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return item, false
}

// Map returns what convert makes of each item.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// FlatMap joins the lists that the items give.
func FlatMap[T, U any](items []T, list func(T) []U) []U { return slices.Concat(Map(items, list)...) }

// Sum adds up a value of each item.
func Sum[T any, N ~int | ~float64](items []T, value func(T) N) (sum N) {
	for _, item := range items {
		sum += value(item)
	}
	return sum
}

// Max returns the greatest value of any item, but at least zero.
func Max[T any, N ~int | ~float64](items []T, value func(T) N) (most N) {
	for _, item := range items {
		most = max(most, value(item))
	}
	return most
}

// Group parts the items by a key. The groups are in the order of their first items.
func Group[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	position := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := position[k]; !seen {
			position[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[position[k]] = append(groups[position[k]], item)
	}
	return groups
}

// Distinct returns each text once, in the order of first use.
func Distinct(texts []string) []string {
	return Map(Group(texts, func(text string) string { return text }), func(same []string) string { return same[0] })
}

// NonEmpty returns the texts that are not empty.
func NonEmpty(texts ...string) []string {
	return Where(texts, func(text string) bool { return text != "" })
}

// If returns the items if they apply, and otherwise nil.
func If[T any](applies bool, items ...T) []T {
	if applies {
		return items
	}
	return nil
}
