// Command execbash is the least that a Go program can do in a shell's place, as a baseline.
package main

import (
	"os"
	"syscall"
)

func main() { panic(syscall.Exec("/bin/bash", os.Args, os.Environ())) }
