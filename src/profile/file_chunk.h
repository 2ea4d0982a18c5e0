// The framing of a .wick file: a chunk's header, its checksums and its compressed body.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum {
    FILE_VERSION = 1,
    CHUNK_HEADER_SIZE = 52,
    CHUNK_MAX_SIZE = 16 << 20, // of a body, stored or plain
    // What one stored byte may stand for, so that a small file cannot ask for much memory.
    CHUNK_PLAIN_PER_BYTE = 256,
    CHUNK_ROWS_PER_BYTE = 8,
};

#define CHUNK_MAX_TIME ((uint64_t)INT64_MAX / MICROSECOND)

enum chunk_type {
    CHUNK_START = 1,
    CHUNK_RUN,
    CHUNK_STACKS,
    CHUNK_SAMPLES,
    CHUNK_END,
    CHUNK_SOURCE,
    CHUNK_SPANS,
    CHUNK_EVENTS,
    CHUNK_VALUES,
    CHUNK_ZONES,
    CHUNK_HEAP,
    CHUNK_CODE,
    CHUNK_READINGS,
    CHUNK_TYPES
};
enum { CHUNK_HAS_TIMES = 1 };

// As it lies in the file.
struct __attribute__((packed)) chunk_header {
    uint8_t magic[4];
    uint8_t version, type;
    uint16_t flags;
    uint32_t number, segment;
    uint32_t stored_size, plain_size, rows;
    uint64_t first_time, last_time; // microseconds
    uint32_t body_checksum, header_checksum;
};

bool chunk_has_magic(struct bytes input, size_t offset);
// Returns false unless `input` starts with a whole header that matches its checksum.
bool chunk_read_header(struct bytes input, struct chunk_header *header);
// The offset of the first header in `input`, or else of the first place where more input could complete one.
size_t chunk_find(struct bytes input);
bool chunk_within_limits(const struct chunk_header *header);
// Steps over a whole chunk that is within limits, and returns its stored body. At anything else it fails the
// cursor and returns NULL.
const uint8_t *chunk_next(struct cursor *file, struct chunk_header *header);
bool chunk_body_intact(const struct chunk_header *header, const uint8_t *stored);

// Zero is ready for use.
struct chunk_unpacker {
    struct ZSTD_DCtx_s *zstd;
    byte_buffer plain;
};

// Decompresses the body of a chunk that is within limits into `plain`. Returns false if it is malformed.
bool chunk_unpack(struct chunk_unpacker *unpacker, const struct chunk_header *header, const uint8_t *stored);
// The same, after what `plain` already holds.
bool chunk_unpack_more(struct chunk_unpacker *unpacker, const struct chunk_header *header,
                       const uint8_t *stored);
void chunk_unpacker_free(struct chunk_unpacker *unpacker);

// A body being put together. Zero is ready for use.
struct chunk_packer {
    struct ZSTD_CCtx_s *zstd;
    byte_buffer plain;
    u32_vector breaks; // offsets in `plain` at which the kind of content changes
    uint32_t rows;
    size_t nested_size; // the plain size of what the body holds in compressed form
};

// Appends the chunk to `out` and empties the packer. Fills in the header's magic, version, sizes and sums.
void chunk_pack(struct chunk_packer *packer, struct chunk_header header, byte_buffer *out);
void chunk_packer_free(struct chunk_packer *packer);
