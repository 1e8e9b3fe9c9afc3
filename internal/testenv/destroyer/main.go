// Command destroyer removes its arguments by system calls of its own, on 16 threads at once.
package main

import (
	"log"
	"os"
	"runtime"
	"sync"
)

func main() {
	paths := make(chan string)
	var threads sync.WaitGroup
	for range 16 {
		threads.Go(func() {
			runtime.LockOSThread()
			for path := range paths {
				if err := os.RemoveAll(path); err != nil {
					log.Fatal(err)
				}
			}
		})
	}
	for _, path := range os.Args[1:] {
		paths <- path
	}
	close(paths)
	threads.Wait()
}
