// The code that a pprof file's addresses lie in. An address without a name is looked up in its binary, if one
// of the same build is at the path that the file gives or among the paths of --symbols.
#pragma once

#include "import/importer.h"

struct pprof_mapping {
    uint64_t start, limit, offset;
    module_id module;

    bool was_looked_for;
    struct image *image; // or NULL
    struct symbolizer *symbolizer;
    uint64_t image_start; // the image's address for `start`
};

// Set the first two and leave the rest zero.
struct pprof_code {
    struct profile *profile;
    const text_vector *symbol_paths;
    VECTOR(struct pprof_mapping) mappings;
    size_t searches, nameless;
};

// The first file is taken for the program.
void pprof_code_add_mapping(struct pprof_code *code, struct pprof_mapping mapping, const char *path,
                            const char *build_id);
// `mapping` may be NULL.
frame_id pprof_code_frame_at(struct pprof_code *code, struct pprof_mapping *mapping, uint64_t address);
// A place in a function that the file names. `mapping` may be NULL, and `caller` 0.
site_id pprof_code_site(struct pprof_code *code, const struct pprof_mapping *mapping, string_id function,
                        string_id file, uint64_t line, site_id caller);
// Notes the addresses that got no name.
void pprof_code_finish(const struct pprof_code *code);
void pprof_code_free(struct pprof_code *code);
