// Where a thread of a Go program on x86-64 keeps the goroutine that it is running. The bpf recorder's program
// includes this too.
#pragma once

// The place where the goroutine left its stack is handed to the walker as two words of memory at this
// address, which no program has: the stack pointer and the program counter.
#define GOROUTINE_PLACE_ADDRESS (1ULL << 63)

// Offsets in the runtime's structures `g` and `m`. Debuggers and its own linker rely on those of `g`.
enum {
    GO_STACK_LOW_AT = 0,
    GO_STACK_HIGH_AT = 8,
    GO_THREAD_AT = 48,
    GO_SAVED_PLACE_AT = 56,
    GO_OWN_G_AT = 0,
    GO_CURRENT_G_AT = 184, // from Go 1.25 on
    GO_OLD_CURRENT_G_AT = 192,
};

enum {
    GO_G_REGISTER = 14,
    GO_SIGNAL_STACK_SIZE = 32 * 1024,
};
