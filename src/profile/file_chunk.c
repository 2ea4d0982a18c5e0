#include "profile/file_chunk.h"

#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

_Static_assert(sizeof(struct chunk_header) == CHUNK_HEADER_SIZE, "the header is copied as it is");

enum { PADDING_HEADER_SIZE = 8 };

// A short run's frames are all small, and searching them harder takes about a millisecond in all.
enum { USUAL_LEVEL = 3, LEVEL_IF_SMALL = 7, SMALL_FRAME_SIZE = 16 << 10 };

static const uint8_t magic[4] = {0x89, 'W', 'C', 'K'};

static uint32_t header_checksum(const struct chunk_header *header)
{
    return XXH32(header, offsetof(struct chunk_header, header_checksum), 0);
}

static size_t least_stored_size(const struct chunk_header *header)
{
    return MAX(((uint64_t)header->plain_size + CHUNK_PLAIN_PER_BYTE - 1) / CHUNK_PLAIN_PER_BYTE,
               ((uint64_t)header->rows + CHUNK_ROWS_PER_BYTE - 1) / CHUNK_ROWS_PER_BYTE);
}

bool chunk_has_magic(struct bytes input, size_t offset)
{
    return input.size >= offset + sizeof magic && memcmp(input.data + offset, magic, sizeof magic) == 0;
}

bool chunk_read_header(struct bytes input, struct chunk_header *header)
{
    if (input.size < sizeof *header || !chunk_has_magic(input, 0))
        return false;
    memcpy(header, input.data, sizeof *header);
    return header->header_checksum == header_checksum(header);
}

size_t chunk_find(struct bytes input)
{
    struct chunk_header header;
    size_t at = 0;
    while (input.size - at >= sizeof header &&
           !chunk_read_header((struct bytes){input.data + at, input.size - at}, &header))
        at++;
    return at;
}

bool chunk_within_limits(const struct chunk_header *header)
{
    return header->stored_size <= CHUNK_MAX_SIZE && header->plain_size <= CHUNK_MAX_SIZE &&
           header->stored_size >= least_stored_size(header);
}

const uint8_t *chunk_next(struct cursor *file, struct chunk_header *header)
{
    const uint8_t *start = cursor_take(file, sizeof *header);
    file->failed = !start || !chunk_read_header((struct bytes){start, sizeof *header}, header) ||
                   !chunk_within_limits(header);
    return file->failed ? NULL : cursor_take(file, header->stored_size);
}

bool chunk_body_intact(const struct chunk_header *header, const uint8_t *stored)
{
    return header->body_checksum == XXH32(stored, header->stored_size, 0);
}

bool chunk_unpack(struct chunk_unpacker *unpacker, const struct chunk_header *header, const uint8_t *stored)
{
    unpacker->plain.count = 0;
    return chunk_unpack_more(unpacker, header, stored);
}

bool chunk_unpack_more(struct chunk_unpacker *unpacker, const struct chunk_header *header,
                       const uint8_t *stored)
{
    if (!unpacker->zstd)
        unpacker->zstd = memory_checked(ZSTD_createDCtx());
    uint8_t *plain = VECTOR_EXTEND(&unpacker->plain, header->plain_size);
    return ZSTD_decompressDCtx(unpacker->zstd, plain, header->plain_size, stored, header->stored_size) ==
           header->plain_size;
}

void chunk_unpacker_free(struct chunk_unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->zstd);
    buffer_free(&unpacker->plain);
}

static void append_frame(struct chunk_packer *packer, size_t from, size_t to, byte_buffer *out)
{
    if (!packer->zstd)
        packer->zstd = memory_checked(ZSTD_createCCtx());
    size_t room = ZSTD_compressBound(to - from);
    VECTOR_RESERVE(out, out->count + room);
    size_t size = ZSTD_compressCCtx(packer->zstd, out->items + out->count, room, packer->plain.items + from,
                                    to - from, to - from <= SMALL_FRAME_SIZE ? LEVEL_IF_SMALL : USUAL_LEVEL);
    if (ZSTD_isError(size)) // with this much room, only for want of memory
        memory_checked(NULL);
    out->count += size;
}

static void append_padding(size_t size, byte_buffer *out)
{
    uint32_t frame[] = {ZSTD_MAGIC_SKIPPABLE_START, (uint32_t)(size - MIN(size, PADDING_HEADER_SIZE))};
    buffer_append(out, frame, sizeof frame);
    memset(VECTOR_EXTEND(out, frame[1]), 0, frame[1]);
}

void chunk_pack(struct chunk_packer *packer, struct chunk_header header, byte_buffer *out)
{
    VECTOR_EXTEND(out, sizeof header);
    size_t body = out->count, from = 0;
    // A frame for each kind of content gives each its own entropy tables.
    VECTOR_PUSH(&packer->breaks, (uint32_t)packer->plain.count);
    VECTOR_EACH (to, &packer->breaks) {
        if (*to > from)
            append_frame(packer, from, *to, out);
        from = *to;
    }
    memcpy(header.magic, magic, sizeof magic);
    header.version = FILE_VERSION;
    header.plain_size = (uint32_t)packer->plain.count;
    header.rows = packer->rows;
    size_t least = MAX(least_stored_size(&header),
                       (packer->nested_size + CHUNK_PLAIN_PER_BYTE - 1) / CHUNK_PLAIN_PER_BYTE);
    if (out->count - body < least)
        append_padding(least - (out->count - body), out);
    header.stored_size = (uint32_t)(out->count - body);
    header.body_checksum = XXH32(out->items + body, header.stored_size, 0);
    header.header_checksum = header_checksum(&header);
    memcpy(out->items + body - sizeof header, &header, sizeof header);
    packer->plain.count = packer->breaks.count = packer->nested_size = packer->rows = 0;
}

void chunk_packer_free(struct chunk_packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    buffer_free(&packer->plain);
    VECTOR_FREE(&packer->breaks);
}
