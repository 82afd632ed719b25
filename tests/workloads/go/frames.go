// SPDX-License-Identifier: GPL-2.0-only

// usage: frames MODE. Go code that knows its own frames and pauses.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"
)

var (
	sink    uint64
	garbage []byte
)

func inner(x uint64) uint64 {
	return x * x / (x>>7 | 1) / (x>>9 | 3)
}

func middle(x uint64) uint64 {
	return inner(x) + 1 // the call
}

//go:noinline
func outer() {
	for i := uint64(0); i < 100000; i++ {
		sink += middle(sink + i)
	}
}

//go:noinline
func readClock() {
	for i := 0; i < 10000; i++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

// Large objects are allocated on the thread's own stack.
//
//go:noinline
func allocate() {
	for i := 0; i < 100; i++ {
		garbage = make([]byte, 40000)
	}
}

func cpuTime() int64 {
	var usage syscall.Rusage

	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// An emulated CPU's pauses count as CPU time, so the time alone may be over after a call or two.
func forCPUTime(work func()) {
	for calls, start := 0, cpuTime(); calls < 60 || cpuTime()-start < 3e8; calls++ {
		work()
	}
}

// Each pause has to look at every processor's caches, so many of them make it long.
func stopTheWorld(collects bool) {
	var stats runtime.MemStats

	debug.SetGCPercent(-1)
	runtime.GOMAXPROCS(200)
	for i := 0; i < 20; i++ {
		if collects {
			runtime.GC()
		}
		runtime.ReadMemStats(&stats)
	}
	fmt.Printf("pause_ns=%d\n", stats.PauseTotalNs)
}

func main() {
	if os.Args[1] != "frames" {
		stopTheWorld(os.Args[1] == "collect")
		return
	}
	forCPUTime(outer)
	forCPUTime(readClock)
	forCPUTime(allocate)
}
