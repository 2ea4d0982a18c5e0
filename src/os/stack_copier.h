// A BPF program that copies the whole live stack at each tick of the perf events that it is put on, and the
// rings that the copies arrive in. One thread at a time may use a copier.
#pragma once

#include "base/error.h"
#include "os/bpf_programs.h"
#include "unwind/walker.h"

struct python_layout;
struct scene;
struct stack_copier;

// `ring_size` is for each CPU; 0 chooses. A refusal's hint says what is lacking.
MUST_USE struct error *stack_copier_create(enum bpf_suite suite, int64_t period, size_t ring_size,
                                           struct stack_copier **out);
void stack_copier_destroy(struct stack_copier *copier); // accepts NULL

// Otherwise a timer of a whole CPU gives no samples of threads that have no perf events of their own.
void stack_copier_take_everyone(struct stack_copier *copier);

// Copies of the process's stacks, and of those of its forks, then end with a reading of its frames
// (bpf/python.h).
// Returns false while the process is still in exec.
bool stack_copier_follow_python(struct stack_copier *copier, uint32_t pid,
                                const struct python_layout *layout);

const struct bpf_programs *stack_copier_suite(const struct stack_copier *copier);
int stack_copier_program(const struct stack_copier *copier);
// Readable when a ring has begun to fill, until stack_copier_silence.
int stack_copier_bell(const struct stack_copier *copier);
void stack_copier_silence(struct stack_copier *copier);

// Finds the copy that belongs to a perf sample. Returns false if there was no room for it. `*out` is its
// first piece, or NULL if there is none, and lasts until the next call or release.
bool stack_copier_find(struct stack_copier *copier, uint32_t cpu, int64_t time, struct unwind_state state,
                       const struct unwind_memory **out);
// Frees the copies up to a sample's time. Call it after each of the CPU's samples, in their order.
void stack_copier_release(struct stack_copier *copier, uint32_t cpu, int64_t time);

// The same two for a copy that a piece of the wait tracer's news points to.
const struct scene *stack_copier_scene(struct stack_copier *copier, uint32_t cpu, uint32_t position,
                                       const struct unwind_memory **out);
void stack_copier_release_scene(struct stack_copier *copier, uint32_t cpu, uint32_t position);

struct copier_figures {
    size_t ring_size;
    size_t largest_size;  // of a copy
    size_t usual_size;    // of a copy: follows a larger one at once, and smaller ones slowly
    uint64_t over_budget; // copies that hold only the inner end of their stack
};

struct copier_figures stack_copier_figures(const struct stack_copier *copier);
