// Spends time in each way that a Go program can leave or extend a goroutine's stack. The arguments name the parts to
// run, each for about a tenth of a second of CPU time.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var parts = map[string]func(){
	"inlined": inlined, "clock": clock, "allocate": allocate, "grow": grow, "signals": signals, "wait": wait,
}
var sink uint64
var kept [][]*uint64

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func repeat(work func()) {
	for start := cpuTime(); cpuTime()-start < 100*time.Millisecond; {
		work()
	}
}

func mix(n uint64) uint64 {
	return n*n/(n|3) + 1 // line of mix
}

func twice(n uint64) uint64 {
	return mix(mix(n)) // line of twice
}

//go:noinline
func spin() {
	for i := uint64(0); i < 100000; i++ {
		sink += twice(i) // line of spin
	}
}

//go:noinline
func inlined() { repeat(spin) }

//go:noinline
func readClock() {
	for i := 0; i < 10000; i++ {
		sink += uint64(time.Now().UnixNano())
	}
}

//go:noinline
func clock() { repeat(readClock) }

// Blocks this large come from the heap itself, on the thread's stack.
//
//go:noinline
func allocateOne() { kept = append(kept, make([]*uint64, 5000)) }

//go:noinline
func allocateOther() { kept = append(kept, make([]*uint64, 5001)) }

//go:noinline
func allocateMany() {
	kept = nil
	for i := 0; i < 100; i++ {
		allocateOne()
		allocateOther()
	}
}

//go:noinline
func allocate() { repeat(allocateMany) }

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

//go:noinline
func grow() {
	done := make(chan int)
	repeat(func() {
		go func() { done <- descend(500) }()
		<-done
	})
}

//go:noinline
func raise() {
	runtime.LockOSThread()
	for i := 0; i < 100; i++ {
		syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGURG)
	}
	runtime.UnlockOSThread()
}

//go:noinline
func signals() { repeat(raise) }

//go:noinline
func wait() {
	for left := syscall.NsecToTimespec(1e8); syscall.Nanosleep(&left, &left) != nil; {
	}
}

func main() {
	for _, name := range os.Args[1:] {
		parts[name]()
	}
}
