// Package slowtest keeps "go test -short -race" quick.
package slowtest

import (
	"runtime/debug"
	"slices"
	"testing"
)

// SkipUnderRace skips a test that mostly computes, if both -short and -race are given.
// The race detector makes such a test about ten times slower. It still runs with either flag alone.
func SkipUnderRace(t *testing.T) {
	build, known := debug.ReadBuildInfo()
	if testing.Short() && known && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("too slow for -short -race")
	}
}
