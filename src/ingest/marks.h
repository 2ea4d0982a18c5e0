// Reads the lines that programs append to the file at $WICK_MARKS. One thread at a time may use a reader.
#pragma once

#include "base/buffer.h"
#include "profile/zone_nester.h"

// Gets what the lines say. Times are the recording clock's, and texts are untrusted and borrowed.
struct marks_listener {
    void (*zone)(void *context, int64_t time, bool is_begin, const char *name);
    void (*value)(void *context, int64_t time, struct bytes name, double number);
    void (*message)(void *context, int64_t time, const char *text);
    void (*note)(void *context, const char *text);
};

// Zero but for the first four is ready for use.
struct marks {
    const struct marks_listener *listener;
    void *context;
    int64_t start, end; // of the recording; the latter is INT64_MAX until it is stopped
    int64_t pause;      // for which the reader means to stay away, unless a line wakes it
    int64_t read_time;  // when it last reached the end of the file
    int64_t delay;      // the most that the lines in hand may have waited, or 0 if the reader was on time
    int64_t longest_delay;
    uint64_t offset, freed;
    byte_buffer line; // the part of one that has come so far
    uint64_t bad_lines, bad_times, late_lines;
    char *first_bad_line;
    bool was_overwritten, has_cut_line;
};

// How long ago wick last looked, if it has been held up since; otherwise 0.
int64_t marks_absence(const struct marks *marks, int64_t now);
// Takes the next few lines. Returns whether there may be more.
bool marks_read(struct marks *marks, int fd);
// Takes a last line that has no end, and notes what was wrong.
void marks_finish(struct marks *marks, int64_t now);
void marks_free(struct marks *marks);

// For a listener: a zone's begin or end, on the track of the whole recording.
void marks_put_zone(struct zone_nester *nester, int64_t time, bool is_begin, uint32_t site);
