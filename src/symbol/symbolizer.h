// Names the addresses of one module: function, file, line and inlined callers. It reads nothing ahead of
// need. One thread at a time may use a symbolizer.
#pragma once

#include "base/vector.h"
#include "binary/image.h"

struct symbolizer;

struct symbol_place {
    const char *function; // demangled and without parameters; NULL for code without a name
    const char *file;     // or NULL
    uint32_t line;        // or 0
};

typedef VECTOR(struct symbol_place) place_list;

struct symbol_answer {
    // Innermost first: each place is inlined into the next. There is always one, and only the last can lack a
    // function. The places last until the next call, and their texts as long as the symbolizer.
    const struct symbol_place *places;
    size_t count;
    // Where the last place's function starts, if it has no name. Code that nothing divides into functions
    // gives the start of the stretch between its known neighbours.
    uint64_t start;
};

// Borrows `image` and `search_paths` (more folders or files to look for debug files in; may be NULL).
MUST_USE struct symbolizer *symbolizer_create(const struct image *image, const text_vector *search_paths);
// For the running kernel and its modules, by their addresses in memory.
MUST_USE struct symbolizer *symbolizer_create_kernel(void);
void symbolizer_destroy(struct symbolizer *symbolizer); // accepts NULL

struct symbol_answer symbolizer_find(struct symbolizer *symbolizer, uint64_t address);
// The same in two steps, which saves a system call for each address. The answers count only if, after them,
// no file has been overwritten.
struct symbol_answer symbolizer_find_unchecked(struct symbolizer *symbolizer, uint64_t address);
bool symbolizer_is_trusted(struct symbolizer *symbolizer);

// Of a symbolizer of an image; see routines.h. It lasts as long as the symbolizer.
struct routines *symbolizer_routines(struct symbolizer *symbolizer);

// Takes the next thing that a user should hear of, such as a debug file from another build, as a sentence
// that the caller frees. Returns NULL when there is none.
MUST_USE char *symbolizer_take_note(struct symbolizer *symbolizer);
