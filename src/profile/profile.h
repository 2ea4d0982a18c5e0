// The model of a run. Every recorder and importer builds one (builder.h); every report, picture and export
// reads one. It knows nothing of binaries or of the operating system.
//
// Tables refer to each other by row number. Row 0 of every table whose rows have an id (ids.h) is all zero
// and means "none". A row refers only to earlier rows of its own table.
// One thread at a time may change a profile; any number may read one that nobody changes.
#pragma once

#include "base/arena.h"
#include "base/index.h"
#include "base/vector.h"
#include "profile/activity.h"

enum {
    PROFILE_MAX_DEPTH = 1 << 20,        // frames in a stack
    PROFILE_MAX_NAME_SIZE = 1 << 20,    // bytes in a name
    PROFILE_MAX_SOURCE_SIZE = 14 << 20, // bytes in a source file
};

// Untrusted bytes, not always UTF-8, with no zero inside and one after them.
struct string {
    const char *text;
    uint32_t length;
};

enum code_kind {
    CODE_UNKNOWN, // the source does not say
    CODE_PROGRAM,
    CODE_LIBRARY,
    CODE_KERNEL,
    CODE_JIT,
    CODE_MARKER, // not code but a remark of wick's, such as [cut]
};

struct module {
    string_id name;     // "libc.so.6"
    string_id path;     // as the process saw it
    string_id build_id; // in hexadecimal
    uint32_t kind;      // enum code_kind
    string_id pe;       // only for a Windows image; see pe_module.h
};

struct function {
    string_id name; // demangled and without parameters, or "module+0xSTART"
    module_id module;
    uint32_t kind; // enum code_kind
};

// A place in the source. Inlined code has a chain of them, innermost first.
struct site {
    function_id function;
    string_id file;
    uint32_t line;
    site_id caller;   // the place that `function` was inlined into
    uint32_t inlined; // 1 if there is a caller, or if a text format marked the frame as inlined
};

// A place in the code. Frames from text formats have a site alone. While recording, a frame has no site
// until it is named; profile_finish gives one to every frame that is left.
struct frame {
    uint64_t offset; // the address in the module's file; for a caller, one inside the call instruction
    module_id module;
    site_id site;
};

// A node of the prefix tree of all stacks. Stack 0 is the empty one.
struct stack {
    stack_id parent;
    frame_id frame;
};

// One program run by one process: after exec, the same pid has a new row.
struct process {
    uint32_t pid;
    string_id name;  // of its executable
    string_id files; // the names of some files among its arguments, if wick started it or an ancestor
};

struct thread {
    uint32_t tid;
    process_id process;
    string_id name; // the latest, which may change while recording
};

enum unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES };

struct measure {
    string_id name; // "cpu", or "samples" where the source has only counts
    uint32_t unit;  // enum unit
    double period;  // the weight of one sample, or 0 if weights vary and each row is one sample
};

// How far a sample's stack can be trusted, and why. The values are stored in files.
enum quality {
    QUALITY_UNGRADED, // imported from a source that does not say
    QUALITY_EXACT,
    QUALITY_JOINED,
    QUALITY_CUT, // imported, or left without its outer frames by a damaged file
    QUALITY_CUT_UNCONFIRMED,
    QUALITY_CUT_UNSTEADY,
    QUALITY_CUT_TOO_DEEP,
    QUALITY_BROKEN_NO_RULE,
    QUALITY_BROKEN_UNKNOWN_CODE,
    QUALITY_BROKEN_BAD_FRAME,
    QUALITY_BROKEN_FOREIGN,
    QUALITY_KERNEL_NOT_SAMPLED,
    QUALITY_TOO_SHORT,
    QUALITY_LOST,
    QUALITY_NOT_STOPPED,
    QUALITY_CUT_OVER_BUDGET,
    QUALITY_WAIT_TOO_SHORT,
    QUALITY_WAIT_NOT_READ,
    QUALITY_CUT_NO_FRAME_POINTER,
    QUALITY_CUT_UNINTERPRETED,
    QUALITY_COUNT
};

enum grade {
    GRADE_EXACT,
    GRADE_JOINED,
    GRADE_CUT,
    GRADE_BROKEN,
    GRADE_UNGRADED,
    GRADE_NOT_SAMPLED, // time that is known to have been spent, with no stack taken
    GRADE_COUNT
};

struct quality_meaning {
    enum grade grade;
    const char *marker; // the frame that such stacks hang under, or NULL
    const char *cause;  // ends the sentence "N stacks are cut: ...", or NULL
};
extern const struct quality_meaning quality_meanings[QUALITY_COUNT];

#define NO_CPU UINT16_MAX

struct sample {
    int64_t time; // nanoseconds from the profile's start, never negative; only roughly in order
    double weight;
    stack_id stack;
    thread_id thread;
    uint16_t cpu;
    uint16_t measure;
    uint8_t quality;
};

// How the profile was made, such as "command" or "kernel".
struct fact {
    string_id key, value;
};

// A source file that travels with the profile.
struct embedded_source {
    string_id path; // as the sites give it
    struct string text;
};

// What a source file was already newer than. The values are stored in files.
enum source_age { SOURCE_SETTLED, SOURCE_AFTER_BUILD, SOURCE_AFTER_START };

// What tells whether a source file is still the one that the recording knew.
struct source_stamp {
    string_id path;
    uint8_t age;   // enum source_age
    uint64_t hash; // of its text, by source_text_hash
};

// The machine code of one routine; see code.h.
struct embedded_code {
    module_id module;
    struct bytes packed;
};

// One number that a benchmark measured of one iteration. Those of a quantity are in the order of the runs.
struct iteration_reading {
    string_id benchmark, quantity; // query/benchmarks.h names the usual quantities
    uint8_t phase, unit;           // enum phase and enum unit
    double number;                 // finite, and not negative
};

struct profile {
    const char *format; // static: what it was read from, such as "wick" or "folded"
    bool has_times;
    int64_t duration; // nanoseconds
    uint64_t lost;    // samples that the recorder is known to have missed

    VECTOR(struct string) strings;
    VECTOR(struct module) modules;
    VECTOR(struct function) functions;
    VECTOR(struct site) sites;
    VECTOR(struct frame) frames;
    VECTOR(struct stack) stacks;
    VECTOR(struct process) processes;
    VECTOR(struct thread) threads;
    VECTOR(struct measure) measures;
    VECTOR(struct sample) samples;
    struct activity activity;
    VECTOR(struct wait) waits;
    VECTOR(struct event_type) event_types;
    VECTOR(struct event_field) event_fields;
    VECTOR(struct value_track) tracks;
    struct zone_store *zones; // zones.h; NULL if there are none
    struct heap_store *heap;  // see heap.h; NULL if there is none
    VECTOR(struct fact) facts;
    VECTOR(struct iteration_reading) readings;
    VECTOR(struct embedded_source) sources;
    VECTOR(struct source_stamp) stamps;
    VECTOR(struct embedded_code) code;
    // What a reader must know before trusting the profile: damage, missing names, limits that were hit.
    VECTOR(string_id) notes;

    // The builder's own.
    struct arena text;
    struct {
        struct index strings, modules, functions, sites, frames, stacks, waits, event_types, tracks;
    } indexes;
    VECTOR(size_t) open_spans; // by thread: the position plus one of its last span, if that is open
};

MUST_USE struct profile *profile_create(const char *format);
void profile_destroy(struct profile *profile); // accepts NULL

static inline void profile_release(struct profile **profile)
{
    profile_destroy(*profile);
}
#define AUTO_PROFILE CLEANUP(profile_release)

static inline const char *profile_text(const struct profile *profile, string_id id)
{
    return profile->strings.items[id].text;
}

// Returns NULL if the profile has no such fact.
const char *profile_fact(const struct profile *profile, const char *key);

// The function that a frame's others were inlined into.
function_id frame_compiled_function(const struct profile *profile, frame_id frame);
// Whether a frame of a module's code has only a stand-in for its function's name.
bool profile_frame_is_nameless(const struct profile *profile, frame_id id);
// How many such frames each module has that is a file. The caller frees the array.
MUST_USE uint32_t *profile_count_nameless(const struct profile *profile);

// The packed values of an event of `activity`, whose types are the profile's.
struct bytes event_packed_values(const struct profile *profile, const struct activity *activity,
                                 const struct event *event);

// How many samples a row stands for.
static inline double sample_count(const struct profile *profile, const struct sample *sample)
{
    double period = profile->measures.items[sample->measure].period;
    if (sample->quality == QUALITY_TOO_SHORT)
        return 0;
    return period > 0 ? sample->weight / period : 1;
}
