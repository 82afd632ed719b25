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

func forCPUTime(work func()) {
	var usage syscall.Rusage

	for start := int64(-1); start < 0 || usage.Utime.Nano()+usage.Stime.Nano()-start < 3e8; work() {
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		if start < 0 {
			start = usage.Utime.Nano() + usage.Stime.Nano()
		}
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
