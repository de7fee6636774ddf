// Spends CPU time where Go's stacks are hard to follow. The argument says where.
package main

/*
#cgo CFLAGS: -O2
void c_plain(void);
void c_alone(void);
long c_busy(long rounds);
void c_calls_back(void);
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
)

var sink uint64

func cpuMilliseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

func repeat(milliseconds int64, work func()) {
	for end := cpuMilliseconds() + milliseconds; cpuMilliseconds() < end; {
		work()
	}
}

func inlined(i uint64) uint64 {
	return sink*i/(i|3) + 1 // hot line
}

//go:noinline
func leaf() {
	for i := uint64(0); i < 1000000; i++ {
		sink += inlined(i)
	}
}

//go:noinline
func middle() { leaf(); sink++ }

//go:noinline
func onSystemStack() {
	var callers [32]uintptr
	for i := 0; i < 5000; i++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func plainC() { C.c_plain(); sink++ }

// These two have frames of one size, so nothing on the C stack tells them apart.
//
//go:noinline
func first() { C.c_busy(1000000); sink++ }

//go:noinline
func second() { C.c_busy(-1000000); sink += 2 }

//go:noinline
func alone() { C.c_alone(); sink++ }

//go:noinline
func callsBack() { C.c_calls_back(); sink++ }

//go:noinline
func deep(depth int) {
	if depth > 0 {
		deep(depth - 1)
	}
	sink++
}

// A new goroutine's stack is small, so it has to grow several times.
func growStack() {
	done := make(chan bool)
	go func() { deep(100); done <- true }()
	<-done
}

//export calledBack
func calledBack() { middle() }

func main() {
	switch os.Args[1] {
	case "leaf":
		repeat(300, middle)
	case "system":
		repeat(300, onSystemStack)
	case "growth":
		repeat(300, growStack)
	case "c":
		repeat(300, plainC)
	case "callback":
		repeat(300, callsBack)
	case "alone":
		for end := cpuMilliseconds() + 1000; cpuMilliseconds() < end; {
			alone()
		}
	case "phases":
		repeat(500, first)
		repeat(500, second)
	case "turns":
		for i := 0; i < 250; i++ {
			repeat(2, first)
			repeat(2, second)
		}
	}
}
