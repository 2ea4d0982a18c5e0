// Where HotSpot, the Java virtual machine of OpenJDK, keeps what wick reads. libjvm.so describes its own
// structures in tables that it exports for debuggers. What they leave out was checked against its source.
#pragma once

#include "base/cursor.h"

enum { HOTSPOT_OLDEST = 17, HOTSPOT_NEWEST = 25 };

// A process's memory, which is untrusted and changes while it is read.
struct hotspot_memory {
    size_t (*read)(void *context, uint64_t address, void *into, size_t size); // returns how many it could
    void *context;
    size_t allowance; // in bytes, with a charge for each reading. Reading fails when it is used up
};

size_t hotspot_read_some(struct hotspot_memory *memory, uint64_t address, void *into, size_t size);
bool hotspot_read(struct hotspot_memory *memory, uint64_t address, void *into, size_t size);
// These give 0 and "" on failure. A longer text is cut short.
uint64_t hotspot_read_number(struct hotspot_memory *memory, uint64_t address, size_t size);
void hotspot_read_text(struct hotspot_memory *memory, uint64_t address, char *into, size_t room);

// For tables that point at thousands of short texts: a view that keeps the pages that it has read. It borrows
// `memory`, and the caller frees it.
struct hotspot_pages;
MUST_USE struct hotspot_pages *hotspot_pages_create(struct hotspot_memory *memory);
struct hotspot_memory hotspot_paged(struct hotspot_pages *pages);

// The process's addresses of libjvm's symbols. The last two are not exported, and may be 0.
enum hotspot_symbol {
    HOTSPOT_FIELDS,
    HOTSPOT_FIELD_STRIDE,
    HOTSPOT_FIELD_OWNER,
    HOTSPOT_FIELD_NAME,
    HOTSPOT_FIELD_TYPE,
    HOTSPOT_FIELD_OFFSET,
    HOTSPOT_FIELD_ADDRESS,
    HOTSPOT_TYPES,
    HOTSPOT_TYPE_STRIDE,
    HOTSPOT_TYPE_NAME,
    HOTSPOT_TYPE_SIZE,
    HOTSPOT_STUB_LIST,
    HOTSPOT_CLOCK_ORIGIN,
    HOTSPOT_SYMBOL_COUNT
};

extern const char *const hotspot_symbol_names[HOTSPOT_SYMBOL_COUNT];

// A member of a structure, or a static one.
struct hotspot_field {
    uint64_t place; // an offset, or an address
    uint8_t size;   // 0 if this version lacks it
    bool is_signed;
};

// No structure that wick reads has a member further from its start.
enum { HOTSPOT_LARGEST_TYPE = 512 };

struct hotspot_layout {
    uint32_t version; // as in 21
    char release[48];
    uint64_t symbols[HOTSPOT_SYMBOL_COUNT];

    struct {
        struct hotspot_field version, release, heaps, interpreter, call_stub_return, counters, java_heap,
            flags, flag_count;
    } statics;
    struct {
        uint64_t heap_block, blob, nmethod, const_method, pool, codelet, flag, place;
    } sizes;
    struct {
        struct hotspot_field length, items;
    } array;
    struct {
        struct hotspot_field memory, map, segment_bits, low, high, is_used;
    } heap;
    struct {
        struct hotspot_field buffer, end, codelet_size, codelet_name;
    } interpreter;
    struct {
        struct hotspot_field name, size, frame_size, frame_complete, code_begin, code_offset, data_offset,
            relocation_size, mutable_data, mutable_size;
    } blob;
    struct {
        struct hotspot_field method, id, state, verified_entry, verified_offset, osr_entry, stub_offset,
            deopt_begin, deopt_offset, handle_deopt_begin, handle_deopt_offset, original_pc, metadata_offset,
            scopes_begin, scopes_offset, places_offset, dependencies_offset, immutable_data, immutable_size;
    } nmethod;
    struct {
        struct hotspot_field pc, scope;
    } place;
    struct {
        struct hotspot_field constant, pool, size, flags, code_size, name;
    } method;
    struct {
        struct hotspot_field holder, length, file, class_name;
    } pool;
    struct {
        struct hotspot_field length, body;
    } symbol;
    struct {
        struct hotspot_field name, address, origin;
    } flag;
    struct hotspot_field collections;
};

enum hotspot_reading {
    HOTSPOT_NOT_YET, // the library is still being loaded, or the process is gone
    HOTSPOT_KNOWN,
    HOTSPOT_UNKNOWN, // `release` may be set even so
};

// `symbols` must be set.
enum hotspot_reading hotspot_layout_read(struct hotspot_layout *layout, struct hotspot_memory *memory);

// A member of a copy of a structure, or 0 if the copy or the version lacks it.
static inline uint64_t hotspot_get(struct bytes copy, struct hotspot_field field)
{
    struct cursor cursor = cursor_over(copy);
    cursor_seek(&cursor, field.place);
    uint64_t value = cursor_uint(&cursor, field.size), sign = UINT64_C(1) << ((8 * field.size - 1) & 63);
    return field.is_signed ? (value ^ sign) - sign : value;
}

// The same in the process. `base` is 0 for a static member.
static inline uint64_t hotspot_fetch(struct hotspot_memory *memory, uint64_t base, struct hotspot_field field)
{
    return field.size ? hotspot_read_number(memory, base + field.place, field.size) : 0;
}

// A number as HotSpot packs those of scopes and lines.
uint32_t hotspot_unpack(const struct hotspot_layout *layout, struct cursor *cursor);
