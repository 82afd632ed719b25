// SPDX-License-Identifier: GPL-2.0-only

// service PORT UPSTREAM_PORT: an HTTP server whose replies say how long they waited.
//
//	/sleep/MS   sleeps
//	/up/MS      has the upstream server sleep
//	/hold/MS    the same, with a lock held, once a request for /lock has come
//	/lock       waits until the lock has just been taken, and then for the lock
//	/job/MS     has the one worker sleep; it starts when it has two such jobs
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

type job struct {
	length time.Duration
	done   chan bool
}

var (
	lock  sync.Mutex
	taken = make(chan bool)
	jobs  = make(chan job, 64)
)

// A mutex begins with its state, which counts its waiters above three flags.
func lockHasWaiter() bool {
	return atomic.LoadInt32((*int32)(unsafe.Pointer(&lock)))>>3 > 0
}

func askUpstream(ms string) {
	reply, err := http.Get("http://127.0.0.1:" + os.Args[2] + "/sleep/" + ms)
	if err != nil {
		panic(err)
	}
	io.Copy(io.Discard, reply.Body)
	reply.Body.Close()
}

func serve(reply http.ResponseWriter, request *http.Request) {
	start := time.Now()
	ms := path.Base(request.URL.Path)
	count, _ := strconv.Atoi(ms)
	length := time.Duration(count) * time.Millisecond

	switch strings.Split(request.URL.Path, "/")[1] {
	case "sleep":
		time.Sleep(length)
	case "up":
		askUpstream(ms)
	case "hold":
		lock.Lock()
		taken <- true
		// On a busy machine the other would otherwise miss the first part of the call.
		for !lockHasWaiter() {
			runtime.Gosched()
		}
		askUpstream(ms)
		lock.Unlock()
	case "lock":
		fmt.Println("wants the lock")
		<-taken
		start = time.Now()
		lock.Lock()
		lock.Unlock()
	case "job":
		done := make(chan bool)
		jobs <- job{length, done}
		<-done
	}
	fmt.Fprintf(reply, "waited_ns=%d\n", time.Since(start))
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[1])
	if err != nil {
		panic(err)
	}
	go func() {
		for {
			for _, job := range []job{<-jobs, <-jobs} {
				time.Sleep(job.length)
				job.done <- true
			}
		}
	}()
	fmt.Println("listening")
	panic(http.Serve(listener, http.HandlerFunc(serve)))
}
