// Command peer is Starling: a member of a cluster, and the client of one.
package main

import (
	"os"

	"github.com/starling/starling/cli"
)

func main() { os.Exit(cli.Main()) }
