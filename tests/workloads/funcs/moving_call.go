// SPDX-License-Identifier: GPL-2.0-only

// One slow call that begins in one thread and ends in another, beside quick calls of the same
// function in other goroutines.
package main

import (
	"fmt"
	"runtime"
	"syscall"
	"time"
)

const slow = 2 * time.Second

//go:noinline
func serve(work func()) {
	work()
}

// Moves the caller: each goroutine that it starts keeps its thread for good, and sooner or
// later one of them takes the caller's.
func changeThread() {
	for first := syscall.Gettid(); syscall.Gettid() == first; {
		taken := make(chan bool)
		go func() {
			runtime.LockOSThread()
			serve(func() {})
			taken <- true
			select {}
		}()
		<-taken
	}
}

func main() {
	runtime.GOMAXPROCS(1)
	done := make(chan bool)
	go func() {
		serve(func() {
			start := time.Now()
			changeThread()
			time.Sleep(slow)
			fmt.Printf("slow_ns=%d\n", time.Since(start).Nanoseconds())
		})
		done <- true
	}()
	<-done
}
