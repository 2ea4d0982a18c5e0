package main

// void c_outer(int calls_back);
import "C"

func init() {
	parts["c"] = intoC
	parts["callback"] = throughC
}

//go:noinline
func intoC() { repeat(func() { C.c_outer(0) }) }

//go:noinline
func throughC() { repeat(func() { C.c_outer(1) }) }

//export calledBack
func calledBack() {
	for i := 0; i < 50; i++ {
		spin()
	}
}
