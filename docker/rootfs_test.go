package docker

import (
	"slices"
	"testing"
)

func TestLibrariesAreReadFromEachFormOfLdd(t *testing.T) {
	const listing = "/my cache/bin/java:\n" +
		"\tlinux-vdso.so.1 (0x00007f01)\n" +
		"\tlibjli.so => /my cache/bin/../lib/libjli.so (0x00007f02)\n" +
		"\tlibjvm.so => not found\n" +
		"\t/lib/ld-linux-aarch64.so.1 (0x00007f03)\n" +
		"\t/lib64/ld-linux-x86-64.so.2 => /usr/lib64/ld-linux-x86-64.so.2 (0x00007f04)\n"
	want := []string{"/my cache/lib/libjli.so", "/lib/ld-linux-aarch64.so.1", "/lib64/ld-linux-x86-64.so.2", "/usr/lib64/ld-linux-x86-64.so.2"}
	if got := listed(listing); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
