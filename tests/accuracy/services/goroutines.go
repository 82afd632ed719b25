// SPDX-License-Identifier: GPL-2.0-only

// A net/http service. ../judge/truth.py defines the steps and the log.
//
// usage: goroutines PORT
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

type job struct {
	steps, key string
	asked      int64
	done       chan struct{}
}

var (
	pid     = os.Getpid()
	lock    sync.Mutex
	jobs    = make(chan job, 64)
	client  = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	unnamed atomic.Int64
)

func now() int64 {
	return time.Now().UnixNano()
}

// A goroutine has no thread of its own, so the log names only the process.
func logWork(key, kind string, start int64, length time.Duration) {
	fmt.Printf("work %s %d 0 %s %d %d\n", key, pid, kind, start, start+int64(length))
}

func logTurn(key, kind string, asked, got, released int64) {
	fmt.Printf("turn %s %s@%d %s 1 %d %d %d\n", key, kind, pid, kind, asked, got, released)
}

func run(steps, key string) {
	step, rest, _ := strings.Cut(steps, "/")
	name, argument, _ := strings.Cut(step, ":")
	number, _ := strconv.Atoi(argument)
	length := time.Duration(number) * time.Millisecond
	start := now()

	switch name {
	case "sleep":
		time.Sleep(length)
		logWork(key, name, start, length)
		run(rest, key)
	case "cpu":
		for now() < start+int64(length) {
		}
		logWork(key, name, start, length)
		run(rest, key)
	case "call":
		reply, err := client.Get(fmt.Sprintf("http://127.0.0.1:%d/%s?id=%s", number, rest, key))
		if err != nil {
			log.Fatal(err)
		}
		reply.Body.Close()
	case "lock":
		lock.Lock()
		got := now()
		run(rest, key)
		released := now()
		lock.Unlock()
		logTurn(key, "lock", start, got, released)
	case "worker":
		done := make(chan struct{})
		jobs <- job{rest, key, start, done}
		<-done
	}
}

func work() {
	for next := range jobs {
		got := now()
		run(next.steps, next.key)
		logTurn(next.key, "queue", next.asked, got, now())
		close(next.done)
	}
}

func handle(_ http.ResponseWriter, request *http.Request) {
	key := request.URL.Query().Get("id")
	if key == "" {
		key = fmt.Sprintf("%d.%d", pid, unnamed.Add(1))
	}
	run(request.URL.Path[1:], key)
}

func main() {
	go work()
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(handle)))
}
