// Takes the calling thread's stack inside a profiled program, with the walker of src/unwind. It calls no
// allocator and takes no lock, so it may run inside malloc, dlopen or a signal handler, and it keeps errno.
// A capture serves one thread at a time, and a signal handler must not use one that it has interrupted.
#pragma once

#include "base/compiler.h"

enum { STACK_CAPTURE_MOST_FRAMES = 1 << 17 };

// The first frame of a stack.
struct call_site {
    uint64_t pc, sp, fp;
};

// The caller of the function that this is written in, which must not be inlined.
#define CALL_SITE()                                                                               \
    ((struct call_site){(uint64_t)__builtin_return_address(0), (uint64_t)CALLERS_STACK_POINTER(), \
                        *(const uint64_t *)__builtin_frame_address(0)})

#if defined(__x86_64__)
#define CALLERS_STACK_POINTER() ((char *)__builtin_frame_address(0) + 16)
#elif defined(__clang__)
#define CALLERS_STACK_POINTER() __builtin_sponentry()
#else
#define CALLERS_STACK_POINTER() __builtin_dwarf_cfa()
#endif

// A stack, as its difference from the one before.
struct captured {
    uint32_t kept;             // outer frames of the previous stack
    uint32_t added;            // frames inside those
    const uint64_t *addresses; // of the added ones, outermost first, each inside its call; until the next use
    uint8_t end;               // enum unwind_end
};

struct stack_capture;

// Returns NULL if there is no memory. It is never freed.
struct stack_capture *stack_capture_create(void);

// `site` is a frame that the calling thread has now.
struct captured stack_capture_take(struct stack_capture *capture, struct call_site site);
// The stack pointer of a frame of the latest stack, counted from the outermost.
uint64_t stack_capture_sp(const struct stack_capture *capture, size_t position);
// Whether the latest stack was of plain frames alone, which that of a signal handler never is.
bool stack_capture_is_plain(const struct stack_capture *capture);
// Makes the next stack keep nothing, for when the reader has missed the last or is another.
void stack_capture_forget(struct stack_capture *capture);
