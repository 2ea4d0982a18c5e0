// .NET's nettrace, as a file and as a stream that comes in pieces, which must give the same events.
#include "fuzz.h"
#include "import/nettrace_file.h"
#include "provider/nettrace.h"

static void receive(void *context, const struct nettrace_event *event)
{
    uint64_t *hash = context;
    *hash =
        hash_bytes_64(event->payload.data, event->payload.size, *hash + (uint64_t)event->time + event->tid);
    *hash = hash_bytes_64(event->stack.data, event->stack.size, *hash + event->kind->id);
}

static uint64_t read_in_pieces(struct bytes stream, size_t most)
{
    uint64_t hash = 0;
    struct nettrace *reader = nettrace_create(receive, &hash);
    for (size_t at = 0, size; at < stream.size; at += size) {
        size = MIN(most, stream.size - at);
        AUTO_FREE uint8_t *piece = memcpy(memory_resize(NULL, size, 1), stream.data + at, size);
        error_free(nettrace_feed(reader, (struct bytes){piece, size}));
    }
    nettrace_flush(reader);
    hash += nettrace_totals(reader).offset;
    nettrace_destroy(reader);
    return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes stream = {data, size};
    require_sound_reading(nettrace_read, stream);
    REQUIRE(read_in_pieces(stream, size) == read_in_pieces(stream, 1 + size % 61));
    return 0;
}
