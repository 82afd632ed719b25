// SPDX-License-Identifier: GPL-2.0-only

// Goroutines whose stacks grow under probed frames, and which share one thread.
package main

import (
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const (
	workers = 3
	depth   = 100
	nap     = 30 * time.Millisecond
)

//go:noinline
func grow(n int) int {
	var padding [64]int
	padding[n%64] = n
	if n > 1 {
		return grow(n-1) + padding[n%64]
	}
	runtime.Gosched()
	return padding[n%64]
}

//go:noinline
func parked(started chan<- bool, wake <-chan bool) {
	started <- true
	<-wake
}

// Keeps the thread, which the scheduler is not told of.
//
//go:noinline
func hog() {
	for start := time.Now(); time.Since(start) < nap; {
		syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
	}
}

func main() {
	var group sync.WaitGroup
	runtime.GOMAXPROCS(1)
	group.Add(workers)
	for i := 0; i < workers; i++ {
		go func() {
			if grow(depth) != depth*(depth+1)/2 {
				panic("wrong sum")
			}
			group.Done()
		}()
	}
	group.Wait()

	started, wake := make(chan bool), make(chan bool)
	start := time.Now()
	group.Add(1)
	go func() {
		parked(started, wake)
		group.Done()
	}()
	<-started
	hog()
	wake <- true
	group.Wait()
	fmt.Printf("parked_ns=%d\n", time.Since(start).Nanoseconds())
	fmt.Printf("calls %d main.grow\ncalls 1 main.parked\ncalls 1 main.hog\n", workers*depth)
}
