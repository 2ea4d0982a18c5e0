// The files that processes map as code. Each is opened once, when first seen, however many processes map it.
// One thread at a time may use the registry.
#pragma once

#include "base/index.h"
#include "binary/frame_tables.h"
#include "os/process.h"
#include "profile/profile.h"
#include "unwind/module.h"

struct code_module {
    struct unwind_module unwind; // first, so that the walker's pointer is also this one

    // These never change, so any thread may read them.
    char *path;
    const char *name;
    char *identity; // the build id, or what stands for it; NULL without an image
    enum code_kind kind;
    char *problem; // why a file has no image, or NULL
    // Whoever is told that the module has retired destroys the image.
    struct image *image;

    // The registry's own.
    struct frame_tables tables;
    char *key;
    size_t users; // mappings
    int64_t idle_since;
};

struct modules {
    VECTOR(struct code_module *) all; // by id; a retired module stays, since samples may still point to it
    struct index by_key;
    VECTOR(struct code_module *) open; // those with an image
    struct code_module *kernel, *anonymous, *unknown;
};

void modules_init(struct modules *modules);
void modules_free(struct modules *modules);

// The module behind a mapping that `pid` made at `time`, and where it lies. Never fails: code that cannot be
// read gets a module without an image.
struct unwind_mapping modules_map(struct modules *modules, uint32_t pid, int64_t time,
                                  const struct process_mapping *mapping);

// Gives up a module that nothing has mapped for a while, if too many are open. Returns NULL if there is none.
struct code_module *modules_retire_one(struct modules *modules, int64_t now);

static inline struct code_module *code_module_of(struct unwind_module *module)
{
    return (struct code_module *)module;
}
