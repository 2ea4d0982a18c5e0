// Learns when one thread reaches some instructions, through the CPU's debug registers. Its memory is not
// changed and it gets no signal: the kernel writes down the time, and it goes on. One thread at a time may
// use a set.
#pragma once

#include "os/perf_ring.h"

enum { MOST_BREAKPOINTS = 3 }; // x86-64 has four, which leaves one for a debugger

struct breakpoints {
    struct perf_ring ring; // the first breakpoint's
    int others[MOST_BREAKPOINTS - 1];
    size_t other_count;
};

struct breakpoint_hit {
    uint64_t address; // 0 stands for hits that were lost
    int64_t time;     // the kernel's; add machine_clock_offset()
};

// Returns errno, or 0. Only then is there anything to close.
int breakpoints_open(uint32_t tid, const uint64_t *addresses, size_t count, struct breakpoints *out);
void breakpoints_close(struct breakpoints *breakpoints); // accepts zero
// Returns false if no hit is waiting.
bool breakpoints_next(struct breakpoints *breakpoints, struct breakpoint_hit *hit);
bool breakpoints_thread_has_ended(const struct breakpoints *breakpoints);
