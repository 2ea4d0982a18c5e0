// What the files that read the Firefox Profiler's formats share. Gecko's own format has tables of rows with a
// schema, and the processed one tables of columns. Both are kept here as columns, by name and not by version,
// until all tables have come.
#pragma once

#include "import/attachment.h"
#include "import/node_tree.h"
#include "import/timed_run.h"

#include <math.h>

// Each table that has a stack for a first column has the next three alike.
enum firefox_column {
    SAMPLE_STACK,
    SAMPLE_TIME,
    SAMPLE_TIME_DELTA,
    SAMPLE_WEIGHT,
    SAMPLE_CPU,
    SCRIPT_ALLOCATION_STACK,
    SCRIPT_ALLOCATION_TIME,
    SCRIPT_ALLOCATION_TIME_DELTA,
    SCRIPT_ALLOCATION_WEIGHT,
    NATIVE_ALLOCATION_STACK,
    NATIVE_ALLOCATION_TIME,
    NATIVE_ALLOCATION_TIME_DELTA,
    NATIVE_ALLOCATION_WEIGHT,
    COUNTER_COUNT,
    STACK_FRAME,
    STACK_PREFIX,
    STACK_PREFIX_OFFSET,
    FRAME_LOCATION,
    FRAME_FUNCTION,
    FRAME_ADDRESS,
    FRAME_LIBRARY,
    FRAME_LINE,
    FRAME_CATEGORY,
    FRAME_INLINE_DEPTH,
    FUNCTION_NAME,
    FUNCTION_IS_SCRIPT,
    FUNCTION_RESOURCE,
    FUNCTION_FILE,
    FUNCTION_SOURCE,
    FUNCTION_LINE,
    RESOURCE_LIBRARY,
    RESOURCE_NAME,
    RESOURCE_TYPE,
    SOURCE_FILE,
    MARKER_NAME,
    MARKER_TIME,
    MARKER_START,
    MARKER_END,
    MARKER_PHASE,
    MARKER_PAYLOAD,
    FIREFOX_COLUMNS
};
enum { TO_TIME = 1, TO_TIME_DELTA, TO_WEIGHT };

enum marker_phase { PHASE_INSTANT, PHASE_INTERVAL, PHASE_START, PHASE_END };

typedef VECTOR(double) number_column; // null is NaN, and a boolean 0 or 1

struct firefox_library {
    string_id name, path, code_id, debug_id;
    uint64_t start, end, offset; // in Gecko's format
};

struct marker_payload {
    uint64_t type;  // as a key
    string_id text; // of the run's `texts`
    // Old versions keep these here.
    enum marker_phase phase;
    double start, end;
};

// Of a thread, of a counter, or shared by all threads.
struct firefox_data {
    number_column columns[FIREFOX_COLUMNS];
    u32_vector strings; // of the run's `texts`
    VECTOR(struct firefox_library) libraries;
    VECTOR(struct marker_payload) payloads;
    string_id name, process_name, process_type, pid, tid, weight_type, category;

    // Made from them, once.
    bool has_tree;
    struct node_tree tree; // a node is a stack's position plus one
};

typedef VECTOR(struct firefox_data *) tables_vector;

// A profile, or in Gecko's format the part of one that a process wrote.
struct firefox_part {
    double start, interval, recording_start; // in milliseconds
    string_id product, cpu_unit;
    u32_vector category_kinds; // enum code_kind
    struct firefox_data shared;
    tables_vector threads, counters;
};

struct known_symbol {
    uint64_t start;
    uint32_t size, name; // the name's position in `names`
};

typedef VECTOR(struct known_symbol) symbol_list;

// The symbols that samply saves beside a profile. Zero has none.
struct samply_symbols {
    u32_vector names; // of the run's `texts`
    struct numbering debug_ids;
    VECTOR(symbol_list) libraries; // by those numbers less one
};

struct firefox {
    struct timed_run run;
    VECTOR(struct firefox_part *) parts; // the first is the outermost
    bool has_version, has_tables, is_from_developer_tools, has_addresses;
    size_t owner_count;    // of the threads and counters in all parts
    bool is_cut_in_thread; // so that columns of the last one may be missing
    struct stated_measure stated;
    struct numbering string_fields; // of markers: the keys of their type and name
    struct attachment payload;
    struct samply_symbols symbols;
};

static inline double cell(const struct firefox_data *tables, enum firefox_column column, size_t row)
{
    return row < tables->columns[column].count ? tables->columns[column].items[row] : NAN;
}

static inline uint32_t cell_index(const struct firefox_data *tables, enum firefox_column column, size_t row)
{
    return index_from(cell(tables, column, row));
}

static inline uint64_t string_field_key(uint64_t type, struct json_token name)
{
    return hash_bytes_64(name.text, name.size, type);
}

// Takes the value and returns true if the key names a table, or a list of strings or of libraries.
bool firefox_take_table(struct firefox *file, struct firefox_data *tables, struct json_reader *json,
                        struct json_token key);
void firefox_data_free(struct firefox_data *tables); // leaves the names

// Where a thread finds the tables that it refers to, which depends on the version.
struct firefox_scope {
    struct firefox *file;
    const struct firefox_part *part;
    struct firefox_data *stacks;
    const struct firefox_data *strings, *libraries;
};

// Builds the tree of stacks, unless another thread has.
struct firefox_scope firefox_enter(struct firefox *file, struct firefox_part *part,
                                   struct firefox_data *thread);
// Empty if there is no such string.
struct json_token firefox_string_at(const struct firefox_scope *scope, uint32_t position);
// Takes any position; NO_INDEX is a sample without a stack.
stack_id firefox_stack_at(const struct firefox_scope *scope, uint32_t position);

MUST_USE struct error *firefox_add_rows(struct firefox *file);

// Looks for them beside the profile at `path`.
void samply_symbols_load(struct firefox *file, const char *path);
// Returns NULL if no symbol holds the address.
const struct known_symbol *samply_symbols_find(const struct firefox *file,
                                               const struct firefox_library *library, uint64_t address);
void samply_symbols_free(struct samply_symbols *symbols);
