// Accounts for the CPU time that samples do not show.
//
// Each thread has a timer on each CPU, which runs while the thread does and ticks once a period. Context
// switches say how long each timer ran, so a tick that was due and gave no sample is known: it fell in the
// kernel, where an ordinary user may not sample, or its sample was lost. What a timer had run towards its
// next tick when its thread ended is known too. Older kernels trade timers between young threads that follow
// each other on a CPU, which is why the accounts go by timer and not by thread.
#pragma once

#include "base/index.h"
#include "profile/profile.h"

// Who is running on which timer.
struct ledger_runner {
    uint64_t timer;
    uint32_t tid, thread; // `thread` is ingest's number
};

struct ledger_sink {
    void (*add)(void *context, struct sample sample);
    bool (*is_alive)(void *context, uint32_t tid, uint32_t thread);
    int64_t (*cpu_time)(uint32_t tid); // as the scheduler has charged it so far, or 0
    void *context;
};

// Set the first three and leave the rest zero. One thread at a time may use it.
struct tick_ledger {
    int64_t period;
    bool samples_kernel;
    struct ledger_sink sink;

    VECTOR(struct ledger_timer) timers; // from 1
    struct index index;
    VECTOR(struct ledger_cpu) cpus;
    VECTOR(struct ledger_thread) threads;  // by number
    VECTOR(struct ledger_runner) restless; // those that have switched often since their last audit
};

// Each CPU's events come in time order.
void ledger_switch_in(struct tick_ledger *ledger, uint16_t cpu, int64_t time, struct ledger_runner runner);
// Also for a thread's end. Does nothing unless `tid` is running there.
void ledger_switch_out(struct tick_ledger *ledger, uint16_t cpu, int64_t time, uint32_t tid);
// Its process has become another program. `runner.timer` serves only if the thread was not known to be
// running.
void ledger_exec(struct tick_ledger *ledger, uint16_t cpu, int64_t time, struct ledger_runner runner);
void ledger_sample(struct tick_ledger *ledger, uint16_t cpu, int64_t time, struct ledger_runner runner);
// While a ring is full, nothing is known of its CPU, and so nothing is accounted for.
void ledger_set_blind(struct tick_ledger *ledger, uint16_t cpu, bool is_blind);
// The ring had no room for `count` records before `time`. `cpu_time` is what the kernel has counted there, or
// 0.
void ledger_lose(struct tick_ledger *ledger, uint16_t cpu, int64_t time, struct ledger_runner runner,
                 uint64_t count, int64_t cpu_time);
// While a CPU's threads share one timer, they get its ticks by chance, and switches hide none of their time.
void ledger_set_shared(struct tick_ledger *ledger, uint16_t cpu, bool is_shared);
// The latest there, and whether it still is.
struct ledger_runner ledger_runner_on(struct tick_ledger *ledger, uint16_t cpu, bool *is_running);
// The kernel has paused the timer for ticking too often.
void ledger_throttle(struct tick_ledger *ledger, uint16_t cpu);

// Accounts for long stretches without a sample up to `time`, and for the timers of threads that have ended.
void ledger_settle(struct tick_ledger *ledger, int64_t time);
// Timers stand still during a context switch, and a thread that does little else has much of its time there.
// This asks the scheduler about such threads, and so must be called with all events up to the present in.
void ledger_audit(struct tick_ledger *ledger, int64_t now);
// A ring that is still full at the end cannot tell of its losses. `cpu_time` is what the kernel counted
// there.
void ledger_lose_rest(struct tick_ledger *ledger, uint16_t cpu, int64_t time, int64_t cpu_time);
// Accounts for all that is left.
void ledger_close(struct tick_ledger *ledger, int64_t time);
void ledger_free(struct tick_ledger *ledger);
