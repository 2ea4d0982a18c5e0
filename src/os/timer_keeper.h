// Keeps each thread's timers its own on kernels before 6.12, which cannot be asked for that.
//
// The kernel trades the events of two threads that follow each other on a CPU, if one's are an exact copy of
// the other's or of the same parent's. Opening any event on a thread ends that for it. While it has one that
// is not inherited, its new children are no exact copies either.
#pragma once

#include "base/compiler.h"

// Zero is ready for use, by one thread at a time.
struct timer_keeper {
    struct kept_parent {
        uint32_t tid; // or 0
        int fd;
        int64_t since;
    } parents[16]; // the latest
    size_t turn;
};

void timer_keeper_note_birth(struct timer_keeper *keeper, uint32_t parent, uint32_t child, int64_t time);
void timer_keeper_note_end(struct timer_keeper *keeper, uint32_t tid);
void timer_keeper_stop(struct timer_keeper *keeper);
