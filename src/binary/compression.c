#include "binary/compression.h"

#include "base/buffer.h"
#include "base/cursor.h"

#include <elf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

enum { STORED = 0, ZLIB = 1, ZSTD = 2 }; // as in ELF's compression header
// Deflate cannot do better than this, and debug information stays far below it under any method.
enum { MAX_RATIO = 1032 };

struct packed {
    uint32_t method;
    uint64_t content_size;
    struct bytes stream;
};

static bool has_old_compression(const struct section *section)
{
    return strncmp(section->name, ".zdebug", strlen(".zdebug")) == 0;
}

struct section debug_section_find(const struct image *image, const char *name)
{
    struct section section = image_find_section(image, name);
    if (section.type != SHT_NULL)
        return section;
    AUTO_FREE char *old_name = text_format(".z%s", name + 1);
    return image_find_section(image, old_name);
}

bool section_is_compressed(const struct section *section)
{
    return section->flags & SHF_COMPRESSED || has_old_compression(section);
}

static struct packed unwrap(const struct image *image, const struct section *section)
{
    struct cursor cursor = cursor_over(section->bytes);
    struct packed packed = {.method = STORED, .content_size = section->bytes.size};
    if (section->flags & SHF_COMPRESSED) {
        size_t word_size = image_word_size(image);
        packed.method = (uint32_t)cursor_uint(&cursor, word_size);
        packed.content_size = cursor_uint(&cursor, word_size);
        cursor_take(&cursor, word_size); // the alignment
    } else if (has_old_compression(section)) {
        cursor_take(&cursor, strlen("ZLIB"));
        packed.method = ZLIB;
        packed.content_size = __builtin_bswap64(cursor_u64(&cursor));
    }
    packed.stream.size = cursor_left(&cursor);
    packed.stream.data = cursor_take(&cursor, packed.stream.size);
    if (!packed.stream.size || packed.method > ZSTD || packed.content_size / MAX_RATIO > packed.stream.size)
        return (struct packed){0};
    return packed;
}

size_t section_content_size(const struct image *image, const struct section *section)
{
    return unwrap(image, section).content_size;
}

static bool inflate_exactly(struct bytes stream, void *out, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool done = inflater && libdeflate_zlib_decompress(inflater, stream.data, stream.size, out, size, NULL) ==
                                LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done;
}

bool section_read(const struct image *image, const struct section *section, void *out, size_t size)
{
    struct packed packed = unwrap(image, section);
    if (packed.method == ZLIB)
        return inflate_exactly(packed.stream, out, size);
    if (packed.method == ZSTD)
        return ZSTD_decompress(out, size, packed.stream.data, packed.stream.size) == size;
    if (!packed.stream.data || packed.stream.size != size)
        return false;
    memcpy(out, packed.stream.data, size);
    return true;
}

static bool decompress_xz(struct bytes input, byte_buffer *out)
{
    lzma_stream stream = {.next_in = input.data, .avail_in = input.size};
    lzma_ret result = lzma_stream_decoder(&stream, 256 * MIB, 0);
    while (result == LZMA_OK && out->count / MAX_RATIO <= input.size) {
        VECTOR_RESERVE(out, out->count + 64 * KIB);
        stream.next_out = out->items + out->count;
        stream.avail_out = out->capacity - out->count;
        result = lzma_code(&stream, LZMA_FINISH);
        out->count = stream.total_out;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

struct image *image_open_mini_debug_info(const struct image *image)
{
    struct bytes packed = image_section(image, ".gnu_debugdata").bytes;
    byte_buffer file = {0};
    struct image *mini = NULL;
    if (packed.size && decompress_xz(packed, &file))
        error_free(image_from_memory(file.items, file.count, image_path(image), &mini));
    else
        buffer_free(&file);
    return mini;
}
