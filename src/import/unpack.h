// Compressed input: gzip, zstd, xz, bzip2, and a zip or tar archive.
#pragma once

#include "import/input.h"

// Data may unpack to this size, and to this many times its own size on top.
#define UNPACK_FREE_SIZE (256 * MIB)
#define UNPACK_MAX_RATIO 500
#define UNPACK_MAX_LAYERS 4
// An entry of a table costs far more memory than the two bytes that can spell it, so they are limited too.
enum { UNPACK_FREE_ENTRIES = 1 << 22, UNPACK_ENTRIES_PER_BYTE = 8 };

// Takes `input`, and gives one that is no longer packed: the same, if it never was.
MUST_USE struct input *unpack(struct input *input);
// Refuses data that would unpack past those limits.
MUST_USE struct error *unpack_check_size(uint64_t size, uint64_t packed_size);
// Refuses a table of that many entries, going by the size of the file as it is stored.
MUST_USE struct error *unpack_check_entries(const struct input *input, uint64_t count);

// An archive's input gives its first file and ends there.
// Returns the topmost layer of `input` that is read from a zip or tar archive, or NULL.
struct input *unpack_archive_of(struct input *input);
// The path in the archive of the file in hand. It lasts until the next file.
const char *unpack_file_name(const struct input *archive);
// Whether a file in any layer has been read to its end, and another follows.
bool unpack_has_more_files(const struct input *input);
// Goes on to the next file whose first bytes `recognise` accepts. Returns false at the archive's end.
bool unpack_find_file(struct input *archive, bool (*recognise)(struct bytes start));
