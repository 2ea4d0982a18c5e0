// Reads the CPython frames of a thread that stands still, in few system calls. Zero is ready for use, by one
// thread at a time.
#pragma once

#include "base/buffer.h"
#include "os/bpf/python.h"

enum { PYTHON_PAGE = 4096, PYTHON_KEPT_PAGES = 4, PYTHON_KEPT_THREADS = 64 };

struct python_reader {
    uint32_t tid;
    uint64_t stack_address;
    struct bytes stack;
    struct python_page {
        uint64_t address;
        uint8_t bytes[PYTHON_PAGE];
    } pages[PYTHON_KEPT_PAGES];
    size_t page_turn;
    struct python_thread {
        uint32_t tid, inner_tid;
        uint64_t state;
    } threads[PYTHON_KEPT_THREADS];
};

// Makes `reading` a python_reading with its frames. `stack` may be empty. Otherwise it is a copy of the
// thread's from `stack_address` up, and the reading fails unless the thread's stack is still so afterwards.
void python_reader_read(struct python_reader *reader, uint32_t tid, const struct python_layout *layout,
                        uint64_t stack_address, struct bytes stack, byte_buffer *reading);
