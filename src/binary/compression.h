// The contents of sections that may be stored compressed.
#pragma once

#include "binary/image.h"

// A debug section such as ".debug_info", also under its old compressed name ".zdebug_info".
struct section debug_section_find(const struct image *image, const char *name);

bool section_is_compressed(const struct section *section);
// The size of the contents. It is 0 if the compression is unknown or claims an impossible size.
size_t section_content_size(const struct image *image, const struct section *section);
// Copies or decompresses the contents to `out`, which has room for `size` bytes. Returns false if they are
// damaged or of another size.
MUST_USE bool section_read(const struct image *image, const struct section *section, void *out, size_t size);

// The small ELF file of local symbols in `.gnu_debugdata`, which the caller owns, or NULL.
MUST_USE struct image *image_open_mini_debug_info(const struct image *image);
