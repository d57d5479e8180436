// Package slicex has the operations on slices that the standard library lacks. Each visits the
// elements in order, so sums repeat to the last bit. None changes its argument, and an empty result is nil.
package slicex

import "slices"

// Map returns f of each element.
func Map[T, U any](s []T, f func(T) U) []U {
	mapped := slices.Grow([]U(nil), len(s))
	for _, x := range s {
		mapped = append(mapped, f(x))
	}
	return mapped
}

// Where returns the positions of the elements that pass the test.
func Where[T any](s []T, test func(T) bool) (positions []int) {
	for k, x := range s {
		if test(x) {
			positions = append(positions, k)
		}
	}
	return positions
}

// Pick returns the elements at the positions.
func Pick[T any](s []T, positions []int) []T { return Map(positions, func(k int) T { return s[k] }) }

// Filter returns the elements that pass the test.
func Filter[T any](s []T, test func(T) bool) []T { return Pick(s, Where(s, test)) }

// Sum adds up f of each element.
func Sum[T any, N ~int | ~int64 | ~float64](s []T, f func(T) N) (sum N) {
	for _, x := range s {
		sum += f(x)
	}
	return sum
}

// Max returns the largest f of an element, or 0 if that is larger.
func Max[T any](s []T, f func(T) float64) (largest float64) {
	for _, x := range s {
		largest = max(largest, f(x))
	}
	return largest
}

// Times returns f(0) to f(n-1).
func Times[T any](n int, f func(k int) T) []T {
	s := slices.Grow([]T(nil), n)
	for k := range n {
		s = append(s, f(k))
	}
	return s
}

// Order returns the numbers from 0 to n-1, sorted stably.
func Order(n int, compare func(a, b int) int) []int {
	order := Times(n, func(k int) int { return k })
	slices.SortStableFunc(order, compare)
	return order
}

// Grid returns a matrix of zero values.
func Grid[T any](rows, columns int) [][]T {
	return Times(rows, func(int) []T { return make([]T, columns) })
}
