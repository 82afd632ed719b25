// SPDX-License-Identifier: GPL-2.0-only

// Waits in Go's scheduler, beside goroutines that wake every thread and matter to nobody.
//
//	waits chain    main waits in four ways in turn, each time for a goroutine that sleeps or spins
//	waits storm    two goroutines do nothing but wake each other until stdin ends, and then one sleeps
//	waits parked   main waits for a lock, whose holder waits for a line on stdin, and then spins
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

const step = 400 * time.Millisecond

func bystanders() {
	for i := 0; i < 3; i++ {
		ticks := make(chan bool)
		go func() {
			for range ticks {
			}
		}()
		go func() {
			for {
				time.Sleep(11 * time.Millisecond)
				ticks <- true
			}
		}()
	}
}

//go:noinline
func nap() time.Duration {
	start := time.Now()
	time.Sleep(step)
	return time.Since(start)
}

func spin() time.Duration {
	start := time.Now()
	for time.Since(start) < step {
	}
	return time.Since(start)
}

// A mutex begins with its state, which counts its waiters above three flags.
func hasWaiter(lock *sync.Mutex) bool {
	return atomic.LoadInt32((*int32)(unsafe.Pointer(lock)))>>3 > 0
}

//go:noinline
func behindLock() (slept time.Duration) {
	var lock sync.Mutex

	lock.Lock()
	go func() {
		// Starting this goroutine can cost the other its CPU, and then it would miss part of the nap.
		for !hasWaiter(&lock) {
			runtime.Gosched()
		}
		slept = nap()
		lock.Unlock()
	}()
	lock.Lock()
	return slept
}

func onChannel() time.Duration {
	spun := make(chan time.Duration)

	go func() { spun <- spin() }()
	return <-spun
}

func onTimer() time.Duration {
	start := time.Now()
	select {
	case <-make(chan bool):
	case <-time.After(step):
	}
	return time.Since(start)
}

func onPipe() time.Duration {
	slept := make(chan time.Duration, 1)
	reader, writer, err := os.Pipe()
	if err != nil {
		panic(err)
	}
	go func() {
		slept <- nap()
		writer.Write([]byte{0})
	}()
	reader.Read(make([]byte, 1))
	return <-slept
}

func storm() {
	var over atomic.Bool
	there, back := make(chan bool), make(chan bool)

	go func() {
		os.Stdin.Read(make([]byte, 1))
		over.Store(true)
	}()
	go func() {
		for ball := range there {
			back <- ball
		}
	}()
	for !over.Load() {
		there <- true
		<-back
	}
	fmt.Printf("slept_ns=%d\n", nap())
}

func parked() {
	var lock sync.Mutex
	lines := make(chan bool)
	spun := make(chan time.Duration, 1)

	lock.Lock()
	go func() {
		<-lines
		spun <- spin()
		lock.Unlock()
	}()
	go func() {
		time.Sleep(step)
		fmt.Println("parked")
		os.Stdin.Read(make([]byte, 1))
		lines <- true
	}()
	lock.Lock()
	fmt.Printf("spun_ns=%d\n", <-spun)
}

func main() {
	switch os.Args[1] {
	case "chain":
		bystanders()
		fmt.Printf("lock_ns=%d channel_ns=%d timer_ns=%d pipe_ns=%d\n",
			behindLock(), onChannel(), onTimer(), onPipe())
	case "storm":
		storm()
	case "parked":
		bystanders()
		parked()
	}
}
