// Command fogstorm plans where an Apache Storm job runs on a fleet of edge
// devices, and measures the latency of each placement on an emulated fleet.
package main

import (
	"os"

	"fogstorm/testbed/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
