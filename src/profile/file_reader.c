// Finds the chunks in a stream of bytes, and keeps account of what is damaged or missing.
#include "profile/file.h"

#include "profile/builder.h"
#include "profile/file_loader.h"
#include "profile/file_lookahead.h"
#include "profile/zones.h"

#include <inttypes.h>
#include <threads.h>

enum { MAX_NAMED_DAMAGES = 5, PREFAULT_STEP = 1 << 20, LEAST_TO_PREFAULT = 8 << 20, LARGE_TABLES = 3 };

struct file_reader {
    struct file_loader loader;
    struct chunk_unpacker unpacker;
    struct file_lookahead *lookahead; // or NULL

    uint64_t offset;      // of the next byte of input
    uint64_t chunk_end;   // of the last chunk with a sound header; any bytes from there to `offset` are noise
    uint32_t next_number; // of the chunk that should follow that one
    uint8_t first_version; // as the file's first bytes give it, sound or not
    bool has_content, has_ended, has_other_file, has_unknown_chunks;
    uint64_t last_time;
    struct progress *progress; // or NULL

    // Kept apart until the end, so that they follow the file's own notes.
    VECTOR(char *) damages;
    uint64_t damage_count;
};

static void advance(struct file_reader *reader, struct bytes *input, size_t size)
{
    if (size)
        *input = (struct bytes){input->data + size, input->size - size};
    reader->offset += size;
}

PRINTF(2, 3) static void add_damage(struct file_reader *reader, const char *format, ...)
{
    reader->loader.after_damage = true;
    if (reader->damage_count++ >= MAX_NAMED_DAMAGES)
        return;
    va_list arguments;
    va_start(arguments, format);
    VECTOR_PUSH(&reader->damages, text_vformat(format, arguments));
    va_end(arguments);
}

static void add_damaged_chunks(struct file_reader *reader, uint32_t first, uint32_t last, uint64_t from,
                               uint64_t to)
{
    if (first < last)
        add_damage(reader,
                   "Chunks %u to %u of the file (bytes %" PRIu64 " to %" PRIu64
                   ") are damaged and were skipped.",
                   first, last, from, to - 1);
    else
        add_damage(reader,
                   "Chunk %u of the file (bytes %" PRIu64 " to %" PRIu64 ") is damaged and was skipped.",
                   first, from, to - 1);
}

// Accounts for whatever lies, or should lie, between the last chunk and this one.
static void check_sequence(struct file_reader *reader, const struct chunk_header *header)
{
    bool skips = header->number > reader->next_number;
    if (reader->offset > reader->chunk_end && skips)
        add_damaged_chunks(reader, reader->next_number, header->number - 1, reader->chunk_end,
                           reader->offset);
    else if (reader->offset > reader->chunk_end)
        add_damage(reader, "Bytes %" PRIu64 " to %" PRIu64 " of the file are damaged and were skipped.",
                   reader->chunk_end, reader->offset - 1);
    else if (skips && !reader->offset)
        add_damage(reader, "The file starts at chunk %u: the earlier part of the run is missing.",
                   header->number);
    else if (skips)
        add_damage(reader, "The file is damaged: it jumps from chunk %u to chunk %u.",
                   reader->next_number - 1, header->number);
}

static struct error *newer_version(unsigned version)
{
    return error_hint(
        error_new(ERROR_UNSUPPORTED,
                  "the file is in version %u of the .wick format, and this wick reads version %d", version,
                  FILE_VERSION),
        "open it with a newer wick");
}

// Returns false if the chunk is damaged.
static bool read_body(struct file_reader *reader, const struct chunk_header *header, const uint8_t *stored)
{
    if (!chunk_body_intact(header, stored))
        return false;
    if (header->type < CHUNK_START || header->type >= CHUNK_TYPES) {
        reader->has_unknown_chunks = true;
        return true;
    }
    struct bytes plain;
    if (!file_lookahead_take(reader->lookahead, stored, &plain)) {
        if (!chunk_unpack(&reader->unpacker, header, stored))
            return false;
        plain = (struct bytes){reader->unpacker.plain.items, reader->unpacker.plain.count};
    }
    reader->loader.file_offset = reader->offset;
    if (!file_loader_load(&reader->loader, header, plain))
        return false;
    reader->loader.profile->has_times |= (header->flags & CHUNK_HAS_TIMES) != 0;
    reader->has_content |= header->rows > 0;
    reader->has_ended = header->type == CHUNK_END;
    if ((header->type == CHUNK_SAMPLES || (header->type > CHUNK_SOURCE && header->type <= CHUNK_HEAP)) &&
        header->last_time <= INT64_MAX / MICROSECOND)
        reader->last_time = MAX(reader->last_time, header->last_time);
    return true;
}

struct error *file_reader_consume(struct file_reader *reader, struct bytes *input)
{
    if (!reader->offset && chunk_has_magic(*input, 0) && input->size > offsetof(struct chunk_header, version))
        reader->first_version = input->data[offsetof(struct chunk_header, version)];
    while (!reader->has_ended && !reader->has_other_file) {
        advance(reader, input, chunk_find(*input));
        struct chunk_header header;
        if (!chunk_read_header(*input, &header))
            return NULL;
        if (header.version > FILE_VERSION && !reader->has_content)
            return newer_version(header.version);
        // The ids of another file's chunks would give wrong names here.
        reader->has_other_file = header.number == 0 && reader->next_number > 0;
        if (reader->has_other_file)
            break;
        // A chunk whose number goes back is a copy, and would count twice.
        if (header.version != FILE_VERSION || !chunk_within_limits(&header) ||
            header.number < reader->next_number || header.number == UINT32_MAX) {
            advance(reader, input, sizeof header);
            continue;
        }
        size_t size = sizeof header + header.stored_size;
        if (input->size < size)
            return NULL;
        check_sequence(reader, &header);
        if (!read_body(reader, &header, input->data + sizeof header))
            add_damaged_chunks(reader, header.number, header.number, reader->offset, reader->offset + size);
        advance(reader, input, size);
        reader->chunk_end = reader->offset;
        reader->next_number = header.number + 1;
        progress_set(reader->progress, reader->offset, reader->offset + input->size);
    }
    advance(reader, input, input->size);
    return NULL;
}

static void note_damage(struct file_reader *reader)
{
    struct profile *profile = reader->loader.profile;
    VECTOR_EACH (damage, &reader->damages)
        profile_add_note(profile, "%s", *damage);
    if (reader->damage_count > MAX_NAMED_DAMAGES)
        profile_add_note(profile, "The file is damaged in %" PRIu64 " places in all.", reader->damage_count);
    if (reader->loader.cut_samples)
        profile_add_note(profile,
                         "The stacks of %" PRIu64 " samples were partly in what could not be read. They are "
                         "under [cut] and [damaged].",
                         reader->loader.cut_samples);
    else if (reader->loader.met_lost_rows)
        profile_add_note(profile, "Some names are missing, because they were in what could not be read.");
}

struct error *file_reader_finish(struct file_reader *reader, struct bytes rest)
{
    struct profile *profile = reader->loader.profile;
    uint64_t size = reader->offset + rest.size;
    if (!reader->has_content && reader->first_version > FILE_VERSION)
        return newer_version(reader->first_version);
    if (!reader->has_content)
        return error_hint(error_new(ERROR_CORRUPT,
                                    "the .wick file is cut short or damaged: nothing in its %" PRIu64
                                    " bytes can be read",
                                    size),
                          "copy the file again, or record again");
    bool has_surplus = reader->has_ended || reader->has_other_file;
    if (!has_surplus && reader->offset > reader->chunk_end)
        add_damaged_chunks(reader, reader->next_number, reader->next_number, reader->chunk_end, size);
    if (!reader->has_ended || reader->damage_count)
        profile->duration = MAX(profile->duration, (int64_t)reader->last_time * MICROSECOND);

    if (!reader->damage_count) // or else their ends may be in what was lost
        profile_extend_open_spans(profile);
    if (profile->zones)
        profile->zones->may_lack_ends = reader->damage_count > 0;

    note_damage(reader);
    if (!reader->has_ended)
        profile_add_note(
            profile,
            "The file is truncated, so this profile is partial: the recording was stopped before "
            "its end, or the file was cut short. It was read up to byte %" PRIu64 " of %" PRIu64 ".",
            reader->chunk_end, size);
    if (has_surplus && size > reader->chunk_end)
        profile_add_note(profile, "The %" PRIu64 " bytes after the end of the profile were ignored.",
                         size - reader->chunk_end);
    if (reader->has_unknown_chunks)
        profile_add_note(profile, "The file also holds data that only a newer wick can show.");
    profile_finish(profile);
    return NULL;
}

struct file_reader *file_reader_create(struct profile *profile)
{
    struct file_reader *reader = NEW(struct file_reader);
    reader->loader.profile = profile;
    return reader;
}

void file_reader_destroy(struct file_reader *reader)
{
    if (!reader)
        return;
    file_loader_free(&reader->loader);
    file_lookahead_destroy(reader->lookahead);
    chunk_unpacker_free(&reader->unpacker);
    VECTOR_FREE_ALL(&reader->damages);
    free(reader);
}

bool file_is_wick(struct bytes start)
{
    // The first chunk has no body, so the second tells if the first is damaged.
    return chunk_has_magic(start, 0) || chunk_has_magic(start, CHUNK_HEADER_SIZE);
}

static void count_rows(struct bytes file, size_t rows[CHUNK_TYPES])
{
    struct chunk_header header;
    for (struct cursor cursor = cursor_over(file); chunk_next(&cursor, &header);)
        if (header.type < CHUNK_TYPES)
            rows[header.type] += header.rows;
}

size_t file_count_rows(struct bytes file)
{
    size_t rows[CHUNK_TYPES] = {0};
    count_rows(file, rows);
    return rows[CHUNK_SAMPLES] + rows[CHUNK_SPANS] + rows[CHUNK_EVENTS];
}

// Makes room for all samples and stacks at once, which spares moving them as the tables grow. Gives the room
// for the samples, spans and events that the file claims to have.
static void reserve_rows(struct profile *profile, struct bytes file, struct bytes rooms[LARGE_TABLES])
{
    size_t rows[CHUNK_TYPES] = {0};
    count_rows(file, rows);
    VECTOR_RESERVE(&profile->samples, rows[CHUNK_SAMPLES]);
    VECTOR_RESERVE(&profile->stacks, rows[CHUNK_STACKS]);
    VECTOR_RESERVE(&profile->activity.spans, rows[CHUNK_SPANS]);
    VECTOR_RESERVE(&profile->activity.events, rows[CHUNK_EVENTS]);
    rooms[0] = (struct bytes){(uint8_t *)profile->samples.items, rows[CHUNK_SAMPLES] * sizeof(struct sample)};
    rooms[1] =
        (struct bytes){(uint8_t *)profile->activity.spans.items, rows[CHUNK_SPANS] * sizeof(struct span)};
    rooms[2] =
        (struct bytes){(uint8_t *)profile->activity.events.items, rows[CHUNK_EVENTS] * sizeof(struct event)};
}

static size_t rows_size(const struct bytes rooms[LARGE_TABLES])
{
    return rooms[0].size + rooms[1].size + rooms[2].size;
}

// Getting the pages for the rows is a fifth of the work of reading them, and another CPU can do it. The
// tables fill side by side.
static int prefault_ahead(void *context)
{
    const struct bytes *rooms = context;
    size_t steps = rows_size(rooms) / PREFAULT_STEP + 1;
    for (size_t step = 0; step < steps; step++)
        for (const struct bytes *room = rooms; room < rooms + LARGE_TABLES; room++) {
            size_t share = room->size / steps;
            if (share)
                memory_prefault((void *)(room->data + step * share), share);
        }
    return 0;
}

struct error *file_read(struct bytes file, struct profile **out)
{
    return file_read_watched(file, NULL, out);
}

struct error *file_read_watched(struct bytes file, struct progress *progress, struct profile **out)
{
    struct profile *profile = profile_create("wick");
    struct bytes rooms[LARGE_TABLES];
    reserve_rows(profile, file, rooms);
    thrd_t helper;
    bool has_helper =
        rows_size(rooms) >= LEAST_TO_PREFAULT && thrd_create(&helper, prefault_ahead, rooms) == thrd_success;
    struct file_reader *reader = file_reader_create(profile);
    reader->progress = progress;
    reader->lookahead = file_lookahead_create(file);
    reader->loader.is_prefaulted = has_helper;
    struct error *error = file_reader_consume(reader, &file);
    if (has_helper)
        thrd_join(helper, NULL);
    if (!error)
        error = file_reader_finish(reader, file);
    file_reader_destroy(reader);
    if (error)
        profile_destroy(profile);
    else
        *out = profile;
    return error;
}
