// The files that processes map as code. Each is opened once, when first seen, however many processes map it.
// One thread at a time may use the registry.
#pragma once

#include "base/index.h"
#include "binary/frame_tables.h"
#include "os/process.h"
#include "os/process_roots.h"
#include "profile/profile.h"
#include "unwind/pe_unwind.h"

#include <stdatomic.h>

struct code_module {
    union { // first, so that the walker's pointer is also this one
        struct unwind_module unwind;
        struct pe_unwind_module assembly; // for .NET's, on x86-64
    };

    // These never change, so any thread may read them.
    char *path;
    const char *name;
    char *identity; // the build id, or what stands for it; NULL without an image
    enum code_kind kind;
    char *problem;        // why a file has no image, or NULL
    bool is_foreign;      // the names of files inside it belong to another root than wick's
    bool lacks_addresses; // its build is known, but not where its code lies in that, so it has no offsets
    struct image *image;
    struct jit_process *jit; // for the generated code of one process, which is not in the registry
    atomic_bool is_released;

    // The registry's own.
    struct frame_tables tables;
    char *key;
    struct file_root *root; // that the key names
    size_t users;           // mappings, and frames of kept stacks
    int64_t idle_since;
    int64_t check_time; // when its file was last seen to be unchanged

    uint8_t watcher_mark; // the process watcher's own; 0 at first
};

typedef VECTOR(struct code_module *) module_vector;

// Takes the place of the search through a live process. It sets `*identity` as mapped_file_open does, and may
// do so on failure too. The image may be a debug file, without the code.
struct binary_finder {
    struct error *(*open)(void *context, const struct process_mapping *mapping, struct image **image,
                          char **identity);
    void *context;
};

struct modules {
    struct binary_finder finder; // or zero
    module_vector all;           // by id
    struct index by_key;
    module_vector open;    // those of files
    module_vector retired; // each gives its place and id to a new one, once it is released
    struct process_roots roots;
    struct {
        uint32_t pid;
        int64_t time;
    } root_check; // the latest
    struct code_module *kernel, *anonymous, *unknown;
};

void modules_init(struct modules *modules);
void modules_free(struct modules *modules);

// The module behind a mapping that `pid` made at `time`, and where it lies. Never fails: code that cannot be
// read gets a module without an image. `*root` is the process's as last seen, and is brought up to date.
struct unwind_mapping modules_map(struct modules *modules, uint32_t pid, struct file_root **root,
                                  int64_t time, const struct process_mapping *mapping);

// Gives up the modules that nothing has mapped for a while, and adds them to `retired`.
void modules_retire(struct modules *modules, int64_t now, module_vector *retired);
// For whoever is the last to use a retired module, on any thread.
void code_module_release(struct code_module *module);

static inline struct code_module *code_module_of(struct unwind_module *module)
{
    return (struct code_module *)module;
}

// Whether a file's name is that of a shared library, such as libc.so.6 or [vdso].
bool is_library_name(const char *name);
