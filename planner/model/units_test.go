package model

import "testing"

func TestGCD(t *testing.T) {
	for _, c := range [][3]int{{12, 18, 6}, {7, 5, 1}, {0, 4, 4}, {4, 0, 4}, {0, 0, 0}} {
		if got := GCD(c[0], c[1]); got != c[2] {
			t.Errorf("GCD(%d, %d) = %d, want %d", c[0], c[1], got, c[2])
		}
	}
}
