#include "ingest/marks.h"

#include "os/clock.h"
#include "os/marks_room.h"
#include "query/figures.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NOTABLE_DELAY (20 * MILLISECOND)
enum { READ_SIZE = 32 << 10, LONGEST_LINE = 4096, FREEING_SIZE = 64 << 10, LONGEST_EXAMPLE = 60 };

// Moves `*text` past the word, if that comes next.
static bool take_word(char **text, const char *word)
{
    size_t size = strlen(word);
    if (strncmp(*text, word, size) != 0 || !strchr(BLANKS, (*text)[size]))
        return false;
    *text += size + strspn(*text + size, BLANKS);
    return true;
}

static size_t trimmed_size(const char *text, size_t size)
{
    while (size && strchr(BLANKS, text[size - 1]))
        size--;
    return size;
}

static bool mark_zone(struct marks *marks, int64_t time, bool is_begin, const char *name)
{
    if (!*name)
        return false;
    marks->listener->zone(marks->context, time, is_begin, name);
    return true;
}

// The name may have spaces, so the number is the last word.
static bool mark_value(struct marks *marks, int64_t time, const char *text)
{
    size_t at = strlen(text);
    while (at && !strchr(BLANKS, text[at - 1]))
        at--;
    char *end;
    double number = strtod(text + at, &end);
    if (!at || *end || !isfinite(number))
        return false;
    marks->listener->value(marks->context, time,
                           (struct bytes){(const uint8_t *)text, trimmed_size(text, at)}, number);
    return true;
}

static bool obey(struct marks *marks, char *text, int64_t now)
{
    int64_t time = now;
    size_t digits = strspn(text, "0123456789");
    if (digits && text[digits] && strchr(BLANKS, text[digits])) {
        int64_t given = strtoll(text, NULL, 10);
        bool is_possible = given >= marks->start && given <= now;
        marks->bad_times += !is_possible;
        time = is_possible ? given : now;
        text += digits + strspn(text + digits, BLANKS);
    } else {
        marks->late_lines += marks->delay != 0;
        marks->longest_delay = MAX(marks->longest_delay, marks->delay);
    }
    time = MIN(time, marks->end);
    if (take_word(&text, "begin"))
        return mark_zone(marks, time, true, text);
    if (take_word(&text, "end"))
        return mark_zone(marks, time, false, text);
    if (take_word(&text, "value"))
        return mark_value(marks, time, text);
    if (!take_word(&text, "mark"))
        return false;
    marks->listener->message(marks->context, time, text);
    return true;
}

static void end_line(struct marks *marks, int64_t now)
{
    VECTOR_PUSH(&marks->line, 0);
    marks->line.count = 0;
    char *text = (char *)marks->line.items;
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, BLANKS);
    text[trimmed_size(text, strlen(text))] = '\0';
    if (*text && !obey(marks, text, now) && !marks->bad_lines++)
        marks->first_bad_line = text_format("%.*s", LONGEST_EXAMPLE, text);
}

int64_t marks_absence(const struct marks *marks, int64_t now)
{
    int64_t absence = now - MAX(marks->read_time, marks->start);
    return absence > marks->pause + NOTABLE_DELAY ? absence : 0;
}

bool marks_read(struct marks *marks, int fd)
{
    struct stat status;
    int64_t began = clock_now();
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size == marks->offset) {
        marks->read_time = began;
        return false;
    }
    if ((uint64_t)status.st_size < marks->offset) {
        marks->was_overwritten = true;
        marks->offset = marks->freed = marks->line.count = 0;
    }
    char bytes[READ_SIZE];
    ssize_t size = pread(fd, bytes, sizeof bytes, (off_t)marks->offset);
    int64_t now = clock_now();
    marks->delay = marks_absence(marks, MIN(now, marks->end));
    if (size < (ssize_t)sizeof bytes)
        marks->read_time = began;
    for (const char *next = bytes, *end = bytes + MAX(size, 0); next < end;) {
        const char *line_end = memchr(next, '\n', (size_t)(end - next));
        size_t part = (size_t)((line_end ? line_end : end) - next), room = LONGEST_LINE - marks->line.count;
        marks->has_cut_line |= part > room;
        buffer_append(&marks->line, next, MIN(part, room));
        next += part + (line_end != NULL);
        if (line_end)
            end_line(marks, now);
    }
    marks->offset += (uint64_t)MAX(size, 0);
#ifdef FALLOC_FL_PUNCH_HOLE
    // What has been read gives its room back, so that a long recording cannot fill the disk.
    if (marks->offset - marks->freed >= FREEING_SIZE) {
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)marks->freed, FREEING_SIZE);
        marks->freed += FREEING_SIZE;
        marks_room_reserve(fd, marks->offset);
    }
#endif
    return size == sizeof bytes;
}

#define NOTE(marks, ...)                                  \
    do {                                                  \
        AUTO_FREE char *note_ = text_format(__VA_ARGS__); \
        (marks)->listener->note((marks)->context, note_); \
    } while (0)

void marks_finish(struct marks *marks, int64_t now)
{
    end_line(marks, now);
    if (marks->bad_lines)
        NOTE(marks,
             "Lines of $WICK_MARKS that were not understood: %" PRIu64
             ", first \"%s\". A line is begin NAME, "
             "end NAME, mark TEXT or value NAME NUMBER, and is appended with >>.",
             marks->bad_lines, marks->first_bad_line);
    if (marks->bad_times)
        NOTE(marks,
             "Lines of $WICK_MARKS with a time outside the recording: %" PRIu64 ". They count from when wick "
             "read them. A time is in nanoseconds of CLOCK_MONOTONIC, and not a date.",
             marks->bad_times);
    if (marks->late_lines)
        NOTE(marks,
             "Marks whose times may be late by up to %s, since wick was held up: %" PRIu64
             ". For exact times, begin each line with the nanoseconds of CLOCK_MONOTONIC.",
             figure_time((double)marks->longest_delay).text, marks->late_lines);
    if (marks->was_overwritten)
        NOTE(marks, "$WICK_MARKS was overwritten, so marks may be missing. Append to it, with >>.");
    if (marks->has_cut_line)
        NOTE(marks, "Some lines of $WICK_MARKS were cut short, to 4 KB.");
}

void marks_free(struct marks *marks)
{
    buffer_free(&marks->line);
    free(marks->first_bad_line);
}

void marks_put_zone(struct zone_nester *nester, int64_t time, bool is_begin, uint32_t site)
{
    zone_mark(
        zone_nester_lane(nester, 0, (struct zone_place){.kind = ZONE_TRACK_RECORDING}),
        &(struct zone_mark){is_begin ? ZONE_MARK_BEGIN : ZONE_MARK_END, time, site, {.site = site}, NULL});
}
