// Gets a watch onto every thread of running processes, while they go on starting and ending threads.
//
// A thread inherits what its parent has when the call that makes it begins: nothing, everything, or the
// watches of some CPUs only. So the threads are listed again and again, and each is given a watch unless its
// birth proves that it has inherited one. Where that makes two, the reader takes one away. One thread at a
// time may use an attachment.
#pragma once

#include "ingest/ingest.h"
#include "os/perf_events.h"

struct attachment;

// Borrows `events`. `catch_up` must read the rings up to the present, and so tell of the births in them.
MUST_USE struct attachment *attachment_create(struct perf_events *events, const u32_vector *pids,
                                              void (*catch_up)(void *context), void *context);
void attachment_destroy(struct attachment *attachment); // accepts NULL

MUST_USE struct error *attachment_begin(struct attachment *attachment);
// Call it often from then on: it finds the threads whose births were under way.
MUST_USE struct error *attachment_follow_up(struct attachment *attachment, int64_t now);

// Births must come in time order, and once each.
void attachment_note_birth(struct attachment *attachment, struct event_origin child, uint32_t parent_tid);
// When the thread was given a watch of its own, or 0.
int64_t attachment_watched_since(const struct attachment *attachment, uint32_t tid);
