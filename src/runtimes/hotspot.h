// Reads a HotSpot virtual machine from outside, and names and steps over the frames of the code that it has
// generated. One thread at a time may use it.
//
// A frame is some milliseconds older than the memory that explains it, and the machine frees code and classes
// and uses their places again. So what is kept is checked again after each frame's time, and what may have
// been replaced in between gets no name.
#pragma once

#include "base/buffer.h"
#include "base/index.h"
#include "ingest/jit.h"
#include "runtimes/hotspot_layout.h"

struct hotspot_line {
    uint32_t offset, line;
};

struct hotspot_method {
    uint64_t address, constant; // of its Method and its ConstMethod
    uint64_t code, code_size;   // its bytecode's
    char *name, *file;          // the second may be NULL
    uint64_t hash;              // of those two
    uint64_t header_hash;
    VECTOR(struct hotspot_line) lines; // by offset
    uint64_t epoch;                    // in which it was last known to be alive
    int64_t checked, sure_from;
};

// A place in a method's bytecode.
struct hotspot_scope {
    const struct hotspot_method *method;
    uint32_t line;
};

enum hotspot_blob_kind {
    BLOB_METHOD,
    BLOB_ADAPTER,  // between the calling conventions of interpreted and compiled methods
    BLOB_DISPATCH, // finds a call's target and jumps there, without a frame
    BLOB_STUB,
};

// One allocation in the code cache. Places in it are the process's addresses.
struct hotspot_blob {
    uint64_t start, end, code, code_end;
    enum hotspot_blob_kind kind;
    char name[64];
    uint64_t identity;
    uint64_t frame_size;     // in bytes, with the return address; 0 if it has none or does not say
    uint64_t frame_complete; // where its prologue ends, or 0
    byte_buffer copy;        // from `start` on
    int64_t checked, sure_from;
    bool is_current, is_freed; // the first if it was not out of date when it was checked

    // A method's.
    uint64_t method, entry, osr_entry, stubs, deopt_handlers[2], original_pc;
    uint32_t id;
    byte_buffer more;                      // what lies outside the blob
    struct bytes places, scopes, metadata; // in `copy` or `more`
    bool is_native;
    bool has_all_places; // and not only those of calls and safepoints
};

// What is known of one address in a blob.
struct hotspot_site {
    uint64_t pc;
    struct hotspot_blob *blob;
    uint32_t labels[2]; // for an interrupted frame and a caller; 0 until needed
    bool has_place;     // it is a method's call or safepoint, or stands for one
    bool is_return;     // a frame can return there
};

struct hotspot_range {
    uint64_t start, end;
};

struct hotspot_stub {
    struct hotspot_range range;
    char name[64];
};

// What has been seen of the collections, which are when classes are freed. Times are those of noticing.
struct hotspot_collections {
    int64_t checked, latest;
    uint32_t count;
    bool was_read, has_counter;
    uint64_t unloaded;
    uint64_t epoch; // grows by one for each unloading, and by two if there may have been several
    int64_t epoch_start;
};

struct hotspot {
    struct hotspot_memory memory;
    struct hotspot_layout layout;
    const struct hotspot_cpu *cpu;
    uint32_t (*make_label)(void *context, const struct symbol_place *places, size_t count);
    int64_t (*read_clock)(void);
    void *context;
    uint64_t unloaded_classes; // the address of that counter, or 0
    bool wants_all_places;     // it runs with DebugNonSafepoints

    // The rest is its own, and starts as zero.
    int64_t time; // of the frame in hand
    VECTOR(struct hotspot_heap {
        struct hotspot_range range;
        uint64_t map;
        unsigned segment_bits;
    }) heaps;
    struct hotspot_range interpreter;
    byte_buffer interpreter_copy;
    VECTOR(struct hotspot_range) method_entries; // of the interpreter
    uint64_t call_stub_return;
    VECTOR(struct hotspot_stub) stubs;
    uint64_t stub_head;

    VECTOR(struct hotspot_blob *) blobs;
    VECTOR(struct hotspot_site) sites;
    VECTOR(struct hotspot_method *) methods;
    VECTOR(struct hotspot_label {
        uint64_t hash;
        uint32_t label;
    }) labels;
    struct index blob_index, site_index, method_index, label_index;
    size_t kept_size;
    uint32_t highest_id;
    uint64_t java_heap;
    struct hotspot_collections collections;
    bool has_looked; // for the interpreter, in this walk
    bool has_guessed_inlining, has_met_barrier;
};

// Before a walk's first frame, and for each of its frames in generated code. The layout must be known.
void hotspot_begin_walk(struct hotspot *vm);
enum jit_step hotspot_visit(struct hotspot *vm, struct jit_frame *frame);
void hotspot_free(struct hotspot *vm);

// ---- hotspot_methods.c

// The more often this is called, the fewer frames are in doubt after a collection.
void hotspot_check_collections(struct hotspot *vm);
// Returns NULL if there is no method at `address`, or if another may have been there at the frame's time. It
// lasts until the methods are forgotten. `is_guess` says that the frame may be one that is over.
const struct hotspot_method *hotspot_method_at(struct hotspot *vm, uint64_t address, bool is_guess);
uint32_t hotspot_line_of(const struct hotspot_method *method, uint64_t bytecode_offset); // or 0
// Equal chains, innermost first, get one label.
uint32_t hotspot_label(struct hotspot *vm, const struct hotspot_scope *scopes, size_t count);
uint32_t hotspot_plain_label(struct hotspot *vm, const char *name);
void hotspot_forget_methods(struct hotspot *vm);

// ---- hotspot_code.c

// Reads what never changes once the machine has started, as far as that is there yet.
void hotspot_find_code(struct hotspot *vm);
bool hotspot_is_in_cache(const struct hotspot *vm, uint64_t pc);
// Returns NULL if no blob holds `pc`. It lasts until the next call, and its blob until code is forgotten.
struct hotspot_site *hotspot_site_at(struct hotspot *vm, uint64_t pc, bool made_call);
// The named routine that holds `pc`, or NULL.
const struct hotspot_stub *hotspot_stub_at(struct hotspot *vm, uint64_t pc);
void hotspot_forget_code(struct hotspot *vm);

static inline bool hotspot_holds(struct hotspot_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

// The machine code from `pc` on. May be empty.
static inline struct bytes hotspot_code_at(const struct hotspot_blob *blob, uint64_t pc)
{
    return hotspot_holds((struct hotspot_range){blob->code, blob->code_end}, pc) && !blob->is_freed
               ? (struct bytes){blob->copy.items + (pc - blob->start), blob->code_end - pc}
               : (struct bytes){0};
}

// A blob as the stack walker's tools take code. Its offsets are addresses.
struct hotspot_module {
    struct unwind_module unwind;
    const struct hotspot_blob *blob;
};

struct hotspot_module hotspot_module_of(const struct hotspot_blob *blob);

// ---- hotspot_scopes.c

// Whether the compiler has recorded a call or a safepoint at exactly `pc`.
bool hotspot_has_place(const struct hotspot *vm, const struct hotspot_blob *blob, uint64_t pc);
bool hotspot_has_all_places(const struct hotspot *vm, const struct hotspot_blob *blob);
// The label of a compiled method's frame, with the methods that are inlined there; 0 if one is in doubt.
uint32_t hotspot_label_compiled(struct hotspot *vm, const struct hotspot_blob *blob, uint64_t pc,
                                bool made_call);
