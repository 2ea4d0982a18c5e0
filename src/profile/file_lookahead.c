#include "profile/file_lookahead.h"

#include <threads.h>

enum { LEAST_FILE_SIZE = 1 << 20, BATCH_SIZE = 1 << 20, MOST_IN_BATCH = 4096 };

struct body {
    const uint8_t *stored;
    size_t start, size; // in the unpacker's bytes
};

struct batch {
    struct cursor file; // at its first chunk, and then after its last
    struct chunk_unpacker unpacker;
    VECTOR(struct body) bodies;
};

struct file_lookahead {
    struct batch ready, coming;
    size_t next; // of the ready bodies
    thrd_t thread;
    bool is_working;
};

// The first fault ends all looking ahead, and is left to the reader.
static int unpack_batch(void *context)
{
    struct batch *batch = context;
    byte_buffer *plain = &batch->unpacker.plain;
    plain->count = batch->bodies.count = 0;
    while (plain->count < BATCH_SIZE && batch->bodies.count < MOST_IN_BATCH && !batch->file.failed) {
        struct chunk_header header;
        const uint8_t *stored = chunk_next(&batch->file, &header);
        size_t before = plain->count;
        batch->file.failed = !stored || !chunk_unpack_more(&batch->unpacker, &header, stored);
        if (!batch->file.failed)
            VECTOR_PUSH(&batch->bodies, {stored, before, header.plain_size});
    }
    return 0;
}

static void start_batch(struct file_lookahead *lookahead, struct cursor file)
{
    lookahead->coming.file = file;
    lookahead->is_working =
        !file.failed && thrd_create(&lookahead->thread, unpack_batch, &lookahead->coming) == thrd_success;
}

struct file_lookahead *file_lookahead_create(struct bytes file)
{
    if (file.size < LEAST_FILE_SIZE)
        return NULL;
    struct file_lookahead *lookahead = NEW(struct file_lookahead);
    start_batch(lookahead, cursor_over(file));
    return lookahead;
}

static void batch_free(struct batch *batch)
{
    chunk_unpacker_free(&batch->unpacker);
    VECTOR_FREE(&batch->bodies);
}

void file_lookahead_destroy(struct file_lookahead *lookahead)
{
    if (!lookahead)
        return;
    if (lookahead->is_working)
        thrd_join(lookahead->thread, NULL);
    batch_free(&lookahead->ready);
    batch_free(&lookahead->coming);
    free(lookahead);
}

static bool turn_to_next_batch(struct file_lookahead *lookahead)
{
    if (!lookahead->is_working)
        return false;
    thrd_join(lookahead->thread, NULL);
    struct batch spent = lookahead->ready;
    lookahead->ready = lookahead->coming;
    lookahead->coming = spent;
    lookahead->next = 0;
    start_batch(lookahead, lookahead->ready.file);
    return true;
}

bool file_lookahead_take(struct file_lookahead *lookahead, const uint8_t *stored, struct bytes *plain)
{
    if (!lookahead)
        return false;
    const struct batch *ready = &lookahead->ready;
    do {
        while (lookahead->next < ready->bodies.count && ready->bodies.items[lookahead->next].stored < stored)
            lookahead->next++;
    } while (lookahead->next == ready->bodies.count && turn_to_next_batch(lookahead));
    if (lookahead->next == ready->bodies.count || ready->bodies.items[lookahead->next].stored != stored)
        return false;
    const struct body *body = &ready->bodies.items[lookahead->next];
    *plain = (struct bytes){body->size ? ready->unpacker.plain.items + body->start : NULL, body->size};
    return true;
}
