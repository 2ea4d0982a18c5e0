// Turns a recorder's raw events into stacks. Events must come in time order across all CPUs, since they
// change the address spaces that samples are walked in. One thread at a time may use an ingest.
#pragma once

#include "ingest/batch.h"
#include "unwind/walker.h"

struct ingest;

#define REAPED_ID UINT32_MAX // the pid or tid of a task that has given up its own

// Who an event is about, and when.
struct event_origin {
    int64_t time;
    uint32_t pid, tid;
    uint16_t cpu;
};

// A user stack that was walked when it was recorded. Only for replay.h.
struct raw_chain {
    const uint64_t *addresses; // innermost first; all but the first are return addresses
    size_t count;
    enum quality quality;
};

struct raw_sample {
    struct event_origin origin;
    const uint64_t *registers;          // by DWARF number; NULL if the thread has no user side just now
    bool is_foreign;                    // they are those of a 32-bit program
    bool is_precise;                    // all but the address are from after the instruction there
    struct bytes stack;                 // from the stack pointer up
    const struct unwind_memory *pieces; // takes the place of `stack` for a copy that may have holes
    bool is_lost;                       // there was no room for the stack
    const uint64_t *kernel;             // addresses, innermost first
    size_t kernel_count;
    const uint64_t *returns; // what the kernel found by following the frame pointer, whether or not it is one
    size_t return_count;
    const struct raw_chain *chain; // takes the place of registers and stack, unless NULL
    struct bytes python;           // a reading of the thread's Python frames, unless that is among the pieces
};

// Each sample stands for `period` nanoseconds.
MUST_USE struct ingest *ingest_create(const struct unwind_cpu *cpu, int64_t period);
// Destroys the modules that batches point to. Accepts NULL.
void ingest_destroy(struct ingest *ingest);

// `origin` is the new thread, which is also a new process if its pid is not its parent's.
void ingest_fork(struct ingest *ingest, struct event_origin origin, uint32_t parent_pid, uint32_t parent_tid);
void ingest_exec(struct ingest *ingest, struct event_origin origin, const char *name);
void ingest_rename(struct ingest *ingest, struct event_origin origin, const char *name);
void ingest_exit(struct ingest *ingest, struct event_origin origin);
void ingest_map(struct ingest *ingest, struct event_origin origin, const struct process_mapping *mapping);
// Some of the events above were lost, so what is known of every process is in doubt.
void ingest_lose_changes(struct ingest *ingest);

// A process that was there before the recording needs no announcement: its name and mappings are read from
// the system at its first sample or fork. This reads them now, for one that may be gone by then. `origin` is
// any of its threads.
void ingest_adopt(struct ingest *ingest, struct event_origin origin);
// What is read from the system is newer than the event in hand. A sampler whose events come late gives a way
// to ask whether one that still waits replaces the code of `pid` from `start` to `end`, as exec does with
// every range, even an empty one.
typedef bool ingest_foresight(void *context, uint32_t pid, uint64_t start, uint64_t end);
void ingest_set_foresight(struct ingest *ingest, ingest_foresight *will_replace, void *context);
// Keeps the names of files that each new program is given, which tell the commands of a build apart.
void ingest_keep_file_arguments(struct ingest *ingest);
// Processes may go out of sight and come back with new code, as they do by leaving a cgroup.
void ingest_expect_absences(struct ingest *ingest);

void ingest_switch(struct ingest *ingest, struct event_origin origin, bool is_leaving);
void ingest_sample(struct ingest *ingest, const struct raw_sample *raw);
// The same for a counter that has overflowed. `measure` counts from that of CPU time.
void ingest_counter_sample(struct ingest *ingest, const struct raw_sample *raw, uint16_t measure,
                           double weight);
// For a sampler that holds a thread still and hears nothing of mappings. The first walks the live stack, and
// the second makes a sample of that once the thread has been let go. No other call may come between them.
void ingest_walk_held(struct ingest *ingest, struct event_origin origin, const uint64_t *registers);
void ingest_sample_held(struct ingest *ingest, struct event_origin origin, int64_t weight);
// A number for the thread, which stays good for a second after it has ended, and may then be another's.
uint32_t ingest_thread_number(struct ingest *ingest, struct event_origin origin);
bool ingest_thread_is_alive(const struct ingest *ingest, uint32_t tid, uint32_t number);
uint32_t ingest_find_thread(const struct ingest *ingest, uint32_t tid); // its number if alive, or 0
size_t ingest_process_count(const struct ingest *ingest);               // of those alive
// Time that has no stack. `sample.thread` is a thread's number, and its quality says why.
void ingest_unsampled(struct ingest *ingest, struct sample sample);
// Passes a remark on to the profile.
PRINTF(2, 3) void ingest_note(struct ingest *ingest, const char *format, ...);

// Call on waking, before the events. Walking a deep sample takes longer than its reading may lag behind it.
void ingest_copy_ahead(struct ingest *ingest, int64_t now);
// Call when all events up to `now` are in. Reads the live stacks of threads whose samples are being cut.
void ingest_attend(struct ingest *ingest, int64_t now);
// When that should next be done, or INT64_MAX. Ask just before going to sleep.
int64_t ingest_next_attention(const struct ingest *ingest, int64_t now);
// Passes on the samples that still wait to be joined.
void ingest_finish(struct ingest *ingest);
// Trades what has gathered for `*batch`, which must be empty.
void ingest_swap_batch(struct ingest *ingest, struct batch *batch);
