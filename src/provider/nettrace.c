// The stream's header and its blocks. Before version 6 each block is wrapped in an object that names its
// type.
#include "base/slice.h"
#include "provider/nettrace_state.h"

#include <inttypes.h>

enum block_kind {
    BLOCK_END,
    BLOCK_TRACE,
    BLOCK_EVENTS,
    BLOCK_KINDS,
    BLOCK_SEQUENCE_POINT,
    BLOCK_STACKS,
    BLOCK_THREADS,
    BLOCK_REMOVED_THREADS,
    BLOCK_LABELS,
    BLOCK_UNKNOWN
};

enum { OLDEST_VERSION = 4, NEWEST_VERSION = 6, OLD_TRACE_SIZE = 48, MOST_TYPE_NAME_SIZE = 256 };
// The runtime's blocks hold 100 KB, and it writes a sequence point every 10 MB.
enum { MOST_BLOCK_SIZE = 64 * MIB, MOST_KEPT_SIZE = 512 * MIB };

struct block {
    enum block_kind kind;
    uint32_t version; // of its type, before version 6
    struct cursor body;
};

struct nettrace *nettrace_create(nettrace_receiver *receive, void *context)
{
    struct nettrace *reader = NEW(struct nettrace);
    reader->receive = receive;
    reader->context = context;
    return reader;
}

void nettrace_destroy(struct nettrace *reader)
{
    if (!reader)
        return;
    struct numbering *numberings[] = {&reader->kind_ids, &reader->thread_ids, &reader->stack_ids,
                                      &reader->label_ids};
    for (size_t i = 0; i < COUNT_OF(numberings); i++)
        numbering_free(numberings[i]);
    buffer_free(&reader->partial);
    arena_free(&reader->lasting);
    arena_free(&reader->passing);
    arena_free(&reader->held_bytes);
    VECTOR_FREE(&reader->kinds);
    VECTOR_FREE(&reader->threads);
    VECTOR_FREE(&reader->stacks);
    VECTOR_FREE(&reader->labels);
    VECTOR_FREE(&reader->held);
    free(reader);
}

const struct nettrace_header *nettrace_header(const struct nettrace *reader)
{
    return &reader->header;
}

struct nettrace_totals nettrace_totals(const struct nettrace *reader)
{
    return reader->totals;
}

int64_t nettrace_time(const struct nettrace *reader, uint64_t ticks)
{
    const uint64_t latest = (UINT64_C(1) << 61) - 1;
    unsigned __int128 time = reader->ticks_per_second == SECOND
                                 ? ticks
                                 : (unsigned __int128)ticks * SECOND / reader->ticks_per_second;
    return (int64_t)MIN(time, latest);
}

static struct error *damaged(const struct nettrace *reader)
{
    return error_new(ERROR_CORRUPT, "damaged at offset %" PRIu64, reader->totals.offset);
}

static struct error *unknown_version(uint32_t version)
{
    return error_hint(error_new(ERROR_UNSUPPORTED,
                                "it is nettrace version %" PRIu32 ", and wick reads %d to %d", version,
                                OLDEST_VERSION, NEWEST_VERSION),
                      "convert it with: dotnet-trace convert --format speedscope");
}

static struct error *take_stream_header(struct nettrace *reader, struct cursor *stream)
{
    static const char old_signature[] = "!FastSerialization.1";
    const uint8_t *magic = cursor_take(stream, strlen(NETTRACE_MAGIC));
    if (magic && memcmp(magic, NETTRACE_MAGIC, strlen(NETTRACE_MAGIC)) != 0)
        return error_new(ERROR_CORRUPT, "it is no nettrace stream");
    uint32_t length = cursor_u32(stream), version = 0;
    if (length && length != strlen(old_signature))
        return damaged(reader);
    if (length)
        cursor_take(stream, length);
    else
        version = (uint32_t)cursor_u64(stream); // any minor version will do
    if (stream->failed)
        return NULL;
    if (!length && version != NEWEST_VERSION)
        return unknown_version(version);
    reader->has_begun = true;
    reader->has_plain_blocks = !length;
    return NULL;
}

static enum block_kind kind_named(struct bytes name)
{
    static const char *const names[] = {[BLOCK_TRACE] = "Trace",
                                        [BLOCK_EVENTS] = "EventBlock",
                                        [BLOCK_KINDS] = "MetadataBlock",
                                        [BLOCK_SEQUENCE_POINT] = "SPBlock",
                                        [BLOCK_STACKS] = "StackBlock"};
    for (size_t kind = BLOCK_TRACE; kind < COUNT_OF(names); kind++)
        if (slice_is(name, names[kind]))
            return (enum block_kind)kind;
    return BLOCK_UNKNOWN;
}

// For both of these, a stream that has failed merely lacks bytes.
static struct error *take_object(struct nettrace *reader, struct cursor *stream, struct block *block)
{
    enum { NO_OBJECT = 1, BEGIN = 5, END = 6, NEWEST_TRACE = 5, NEWEST_BLOCK = 2 };
    size_t start = stream->position;
    uint8_t tag = cursor_u8(stream);
    if (stream->failed || tag == NO_OBJECT)
        return NULL;
    bool is_sound = tag == BEGIN && cursor_u16(stream) == (NO_OBJECT << 8 | BEGIN);
    block->version = cursor_u32(stream);
    uint32_t oldest_reader = cursor_u32(stream), length = cursor_u32(stream);
    if (stream->failed)
        return NULL;
    if (!is_sound || length > MOST_TYPE_NAME_SIZE)
        return damaged(reader);
    struct cursor name = nettrace_part(stream, length);
    block->kind = kind_named((struct bytes){name.data, name.size});
    is_sound = cursor_u8(stream) == END;
    uint32_t size = OLD_TRACE_SIZE;
    if (block->kind != BLOCK_TRACE) {
        size = cursor_u32(stream);
        cursor_take(stream, -(reader->totals.offset + stream->position - start) % 4);
    }
    if (stream->failed)
        return NULL;
    if (block->kind == BLOCK_TRACE && (block->version < OLDEST_VERSION || oldest_reader > NEWEST_TRACE))
        return unknown_version(block->version);
    if (!is_sound || size > MOST_BLOCK_SIZE ||
        (block->kind != BLOCK_TRACE && block->kind != BLOCK_UNKNOWN && oldest_reader > NEWEST_BLOCK))
        return damaged(reader);
    block->body = nettrace_part(stream, size);
    return cursor_u8(stream) == END || stream->failed ? NULL : damaged(reader);
}

static void take_block(struct cursor *stream, struct block *block)
{
    uint32_t header = cursor_u32(stream);
    block->kind = MIN(header >> 24, BLOCK_UNKNOWN);
    block->version = NEWEST_VERSION;
    block->body = nettrace_part(stream, header & 0xffffff);
}

static void read_trace_values(struct nettrace_header *header, struct cursor *body)
{
    for (uint32_t left = cursor_u32(body); left && !body->failed; left--) {
        struct bytes key = nettrace_text(body), value = nettrace_text(body);
        uint32_t number = 0;
        for (size_t i = 0; i < value.size; i++)
            number = number * 10 + value.data[i] - '0';
        if (slice_is(key, "ProcessId"))
            header->pid = number;
        else if (slice_is(key, "HardwareThreadCount"))
            header->cpus = number;
        else if (slice_is(key, "ExpectedCPUSamplingRate"))
            header->sample_period = number;
    }
}

static void read_trace(struct nettrace *reader, struct block *block)
{
    struct cursor *body = &block->body;
    struct nettrace_header header = {.version = block->version};
    for (size_t i = 0; i < COUNT_OF(header.date); i++)
        header.date[i] = cursor_u16(body);
    uint64_t ticks = cursor_u64(body);
    reader->ticks_per_second = cursor_u64(body);
    header.pointer_size = cursor_u32(body);
    if (reader->has_plain_blocks) {
        read_trace_values(&header, body);
    } else {
        header.pid = cursor_u32(body);
        header.cpus = cursor_u32(body);
        header.sample_period = cursor_u32(body);
    }
    body->failed |= !reader->ticks_per_second || (header.pointer_size != 4 && header.pointer_size != 8);
    if (body->failed)
        return;
    header.start = nettrace_time(reader, ticks);
    reader->header = header;
}

static struct error *read_block(struct nettrace *reader, struct block *block)
{
    static void (*const readers[BLOCK_UNKNOWN + 1])(struct nettrace *, struct cursor *) = {
        [BLOCK_EVENTS] = nettrace_read_events,
        [BLOCK_KINDS] = nettrace_read_kinds,
        [BLOCK_SEQUENCE_POINT] = nettrace_read_sequence_point,
        [BLOCK_STACKS] = nettrace_read_stacks,
        [BLOCK_THREADS] = nettrace_read_threads,
        [BLOCK_REMOVED_THREADS] = nettrace_read_removed_threads,
        [BLOCK_LABELS] = nettrace_read_labels};
    if ((block->kind == BLOCK_TRACE) != !reader->header.version ||
        (block->kind == BLOCK_END && block->body.size))
        return damaged(reader);
    if (block->kind == BLOCK_TRACE)
        read_trace(reader, block);
    else if (readers[block->kind])
        readers[block->kind](reader, &block->body);
    reader->totals.has_ended = block->kind == BLOCK_END;
    if (reader->totals.has_ended)
        nettrace_flush(reader);
    if (reader->lasting_size + reader->passing_size > MOST_KEPT_SIZE)
        return error_new(ERROR_LIMIT, "its stacks and descriptions take over %d MiB at offset %" PRIu64,
                         (int)(MOST_KEPT_SIZE / MIB), reader->totals.offset);
    return block->body.failed ? damaged(reader) : NULL;
}

// Reads the blocks that are whole.
static struct error *read_blocks(struct nettrace *reader, struct bytes bytes)
{
    struct cursor stream = cursor_over(bytes);
    while (cursor_left(&stream) && !reader->totals.has_ended) {
        size_t start = stream.position;
        bool is_header = !reader->has_begun;
        struct block block = {0};
        if (is_header)
            TRY(take_stream_header(reader, &stream));
        else if (reader->has_plain_blocks)
            take_block(&stream, &block);
        else
            TRY(take_object(reader, &stream, &block));
        if (stream.failed)
            break;
        if (!is_header)
            TRY(read_block(reader, &block));
        reader->totals.offset += stream.position - start;
    }
    return NULL;
}

struct error *nettrace_feed(struct nettrace *reader, struct bytes bytes)
{
    if (reader->has_failed || reader->totals.has_ended || !bytes.size)
        return NULL;
    byte_buffer *partial = &reader->partial;
    bool goes_on = partial->count;
    if (goes_on) {
        buffer_append(partial, bytes.data, bytes.size);
        bytes = (struct bytes){partial->items, partial->count};
    }
    uint64_t start = reader->totals.offset;
    struct error *error = read_blocks(reader, bytes);
    reader->has_failed = error;
    size_t used = reader->totals.offset - start, left = error ? 0 : bytes.size - used;
    if (!goes_on)
        buffer_append(partial, bytes.data + used, left);
    else if (used)
        memmove(partial->items, partial->items + used, left);
    partial->count = left;
    return error;
}
