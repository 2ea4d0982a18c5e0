// Finds the files that hold an image's debug information. Only local files are looked at, and a name
// from an image only in that image's root. The caller owns the images that these functions return; NULL means
// that none was found.
#pragma once

#include "base/vector.h"
#include "binary/image.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

typedef VECTOR(char *) note_list; // sentences for the user, each from malloc
void note_list_free(note_list *notes);

struct debug_search {
    const text_vector *paths; // folders or files that the user named; may be NULL
    note_list *notes;         // told of files that were found and refused; may be NULL
};

PRINTF(2, 3) void debug_search_note(const struct debug_search *search, const char *format, ...);

// The separate debug file or unstripped copy of `image`, by build id or debug link.
MUST_USE struct image *debug_file_find(const struct image *image, const struct debug_search *search);
// The file that dwz has moved the shared parts of `image`'s DWARF to. The user is told if it is missing.
MUST_USE struct image *debug_file_find_shared(const struct image *image, const struct debug_search *search);
// That file's build id. Empty if `image` refers to none.
struct bytes debug_file_shared_id(const struct image *image);

// Whether a path has a "..", by which it could leave a folder that it is joined to.
bool path_climbs(const char *path);

// Offers `accept` each file that may be the .dwo or .dwp `name`, until it returns true and so takes it. They
// are looked for in `folder` (which may be NULL), beside `image` and in the search paths.
bool debug_file_find_split(const struct image *image, const char *folder, const char *name,
                           const struct debug_search *search, bool (*accept)(struct image *, void *),
                           void *context);

// `.debug_frame` from the image or else from its debug file, decompressed, in a block from malloc that the
// caller owns. Returns NULL if there is none.
MUST_USE uint8_t *image_load_debug_frame(const struct image *image, size_t *size);
