#include "runtimes/hotspot_layout.h"

#include "base/memory.h"

enum { READING_CHARGE = 512, PAGE = 4096, KEPT_PAGES = 64, MOST_ENTRIES = 8192, LONGEST_NAME = 64 };

const char *const hotspot_symbol_names[HOTSPOT_SYMBOL_COUNT] = {
    [HOTSPOT_FIELDS] = "gHotSpotVMStructs",
    [HOTSPOT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
    [HOTSPOT_FIELD_OWNER] = "gHotSpotVMStructEntryTypeNameOffset",
    [HOTSPOT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
    [HOTSPOT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
    [HOTSPOT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
    [HOTSPOT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
    [HOTSPOT_TYPES] = "gHotSpotVMTypes",
    [HOTSPOT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
    [HOTSPOT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
    [HOTSPOT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
    [HOTSPOT_STUB_LIST] = "_ZN12StubCodeDesc5_listE",
    [HOTSPOT_CLOCK_ORIGIN] = "_ZL18initial_time_count",
};

size_t hotspot_read_some(struct hotspot_memory *memory, uint64_t address, void *into, size_t size)
{
    if (memory->allowance < READING_CHARGE || memory->allowance - READING_CHARGE < size)
        return 0;
    memory->allowance -= READING_CHARGE + size;
    return address < PAGE ? 0 : memory->read(memory->context, address, into, size);
}

bool hotspot_read(struct hotspot_memory *memory, uint64_t address, void *into, size_t size)
{
    return !size || hotspot_read_some(memory, address, into, size) == size;
}

uint64_t hotspot_read_number(struct hotspot_memory *memory, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return hotspot_read(memory, address, &number, size) ? number : 0;
}

void hotspot_read_text(struct hotspot_memory *memory, uint64_t address, char *into, size_t room)
{
    into[hotspot_read_some(memory, address, into, room - 1)] = 0;
}

uint32_t hotspot_unpack(const struct hotspot_layout *layout, struct cursor *cursor)
{
    enum { FIRST_HIGH_BYTE = 192, BITS = 6, LONGEST = 5, FIRST_WITHOUT_ZERO = 20 };
    uint32_t excluded = layout->version >= FIRST_WITHOUT_ZERO, sum = 0;
    for (unsigned i = 0; i < LONGEST; i++) {
        uint32_t byte = cursor_u8(cursor);
        sum += (byte - excluded) << BITS * i;
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return sum;
}

struct wanted_field {
    const char *owner, *name;
    size_t at;
    bool is_optional;
};

#define NEEDED(owner, name, member)                                 \
    {                                                               \
        owner, name, offsetof(struct hotspot_layout, member), false \
    }
#define OPTIONAL(owner, name, member)                              \
    {                                                              \
        owner, name, offsetof(struct hotspot_layout, member), true \
    }
static const struct wanted_field wanted_statics[] = {
    NEEDED("Abstract_VM_Version", "_vm_major_version", statics.version),
    NEEDED("Abstract_VM_Version", "_s_vm_release", statics.release),
    NEEDED("CodeCache", "_heaps", statics.heaps),
    NEEDED("AbstractInterpreter", "_code", statics.interpreter),
    NEEDED("StubRoutines", "_call_stub_return_address", statics.call_stub_return),
    NEEDED("PerfMemory", "_prologue", statics.counters),
    NEEDED("Universe", "_collectedHeap", statics.java_heap),
    NEEDED("JVMFlag", "flags", statics.flags),
    NEEDED("JVMFlag", "numFlags", statics.flag_count),
};

// Java 23 moved a compiled method's scopes out of its blob, and 25 its metadata too.
static const struct wanted_field wanted_members[] = {
    NEEDED("GrowableArrayBase", "_len", array.length),
    NEEDED("GrowableArray<int>", "_data", array.items),
    NEEDED("CodeHeap", "_memory", heap.memory),
    NEEDED("CodeHeap", "_segmap", heap.map),
    NEEDED("CodeHeap", "_log2_segment_size", heap.segment_bits),
    NEEDED("VirtualSpace", "_low_boundary", heap.low),
    NEEDED("VirtualSpace", "_high_boundary", heap.high),
    NEEDED("HeapBlock::Header", "_used", heap.is_used),
    NEEDED("StubQueue", "_stub_buffer", interpreter.buffer),
    NEEDED("StubQueue", "_queue_end", interpreter.end),
    NEEDED("InterpreterCodelet", "_size", interpreter.codelet_size),
    NEEDED("InterpreterCodelet", "_description", interpreter.codelet_name),
    NEEDED("CodeBlob", "_name", blob.name),
    NEEDED("CodeBlob", "_size", blob.size),
    NEEDED("CodeBlob", "_frame_size", blob.frame_size),
    NEEDED("CodeBlob", "_frame_complete_offset", blob.frame_complete),
    NEEDED("CodeBlob", "_data_offset", blob.data_offset),
    OPTIONAL("CodeBlob", "_code_begin", blob.code_begin),
    OPTIONAL("CodeBlob", "_code_offset", blob.code_offset),
    OPTIONAL("CodeBlob", "_relocation_size", blob.relocation_size),
    OPTIONAL("CodeBlob", "_mutable_data", blob.mutable_data),
    OPTIONAL("CodeBlob", "_mutable_data_size", blob.mutable_size),
    NEEDED("nmethod", "_method", nmethod.method),
    NEEDED("nmethod", "_compile_id", nmethod.id),
    NEEDED("nmethod", "_state", nmethod.state),
    NEEDED("nmethod", "_osr_entry_point", nmethod.osr_entry),
    NEEDED("nmethod", "_stub_offset", nmethod.stub_offset),
    NEEDED("nmethod", "_orig_pc_offset", nmethod.original_pc),
    NEEDED("nmethod", "_scopes_pcs_offset", nmethod.places_offset),
    OPTIONAL("nmethod", "_verified_entry_point", nmethod.verified_entry),
    OPTIONAL("nmethod", "_verified_entry_offset", nmethod.verified_offset),
    OPTIONAL("nmethod", "_deopt_handler_begin", nmethod.deopt_begin),
    OPTIONAL("nmethod", "_deopt_handler_offset", nmethod.deopt_offset),
    OPTIONAL("nmethod", "_deopt_mh_handler_begin", nmethod.handle_deopt_begin),
    OPTIONAL("nmethod", "_deopt_mh_handler_offset", nmethod.handle_deopt_offset),
    OPTIONAL("nmethod", "_metadata_offset", nmethod.metadata_offset),
    OPTIONAL("nmethod", "_scopes_data_begin", nmethod.scopes_begin),
    OPTIONAL("nmethod", "_scopes_data_offset", nmethod.scopes_offset),
    OPTIONAL("nmethod", "_dependencies_offset", nmethod.dependencies_offset),
    OPTIONAL("nmethod", "_immutable_data", nmethod.immutable_data),
    OPTIONAL("nmethod", "_immutable_data_size", nmethod.immutable_size),
    NEEDED("PcDesc", "_pc_offset", place.pc),
    NEEDED("PcDesc", "_scope_decode_offset", place.scope),
    NEEDED("Method", "_constMethod", method.constant),
    NEEDED("ConstMethod", "_constants", method.pool),
    NEEDED("ConstMethod", "_constMethod_size", method.size),
    NEEDED("ConstMethod", "_flags", method.flags),
    NEEDED("ConstMethod", "_flags._flags", method.flags),
    NEEDED("ConstMethod", "_code_size", method.code_size),
    NEEDED("ConstMethod", "_name_index", method.name),
    NEEDED("ConstantPool", "_pool_holder", pool.holder),
    NEEDED("ConstantPool", "_length", pool.length),
    NEEDED("ConstantPool", "_source_file_name_index", pool.file),
    NEEDED("Klass", "_name", pool.class_name),
    NEEDED("Symbol", "_length", symbol.length),
    NEEDED("Symbol", "_body", symbol.body),
    NEEDED("JVMFlag", "_name", flag.name),
    NEEDED("JVMFlag", "_addr", flag.address),
    NEEDED("JVMFlag", "_flags", flag.origin),
    NEEDED("CollectedHeap", "_total_collections", collections),
};

static const struct wanted_field wanted_sizes[] = {
    NEEDED("HeapBlock", NULL, sizes.heap_block), NEEDED("CodeBlob", NULL, sizes.blob),
    NEEDED("nmethod", NULL, sizes.nmethod),      NEEDED("ConstMethod", NULL, sizes.const_method),
    NEEDED("ConstantPool", NULL, sizes.pool),    NEEDED("InterpreterCodelet", NULL, sizes.codelet),
    NEEDED("JVMFlag", NULL, sizes.flag),         NEEDED("PcDesc", NULL, sizes.place),
};

struct hotspot_pages {
    struct hotspot_memory *memory;
    struct page {
        uint64_t address;
        uint8_t bytes[PAGE];
    } kept[KEPT_PAGES];
};

static size_t read_paged(void *context, uint64_t address, void *into, size_t size)
{
    struct hotspot_pages *pages = context;
    size_t done = 0;
    while (done < size) {
        uint64_t at = address + done, start = at - at % PAGE;
        struct page *page = &pages->kept[start / PAGE % KEPT_PAGES];
        if (page->address != start)
            page->address = hotspot_read(pages->memory, start, page->bytes, PAGE) ? start : 0;
        if (!page->address)
            break;
        size_t count = MIN(size - done, PAGE - at % PAGE);
        memcpy((uint8_t *)into + done, page->bytes + at % PAGE, count);
        done += count;
    }
    return done;
}

struct hotspot_pages *hotspot_pages_create(struct hotspot_memory *memory)
{
    struct hotspot_pages *pages = NEW(struct hotspot_pages);
    pages->memory = memory;
    return pages;
}

struct hotspot_memory hotspot_paged(struct hotspot_pages *pages)
{
    return (struct hotspot_memory){read_paged, pages, SIZE_MAX};
}

struct table_reader {
    struct hotspot_layout *layout;
    struct hotspot_memory memory;
    uint64_t values[HOTSPOT_SYMBOL_COUNT];
};

static uint64_t column(struct table_reader *reader, uint64_t entry, enum hotspot_symbol which)
{
    return hotspot_read_number(&reader->memory, entry + reader->values[which], sizeof(uint64_t));
}

static struct hotspot_field field_of_type(const char *type)
{
    static const struct {
        const char *name;
        struct hotspot_field field;
    } types[] = {
        {"bool", {.size = 1}},
        {"volatile signed char", {.size = 1, .is_signed = true}},
        {"u2", {.size = 2}},
        {"int16_t", {.size = 2, .is_signed = true}},
        {"uint16_t", {.size = 2}},
        {"u4", {.size = 4}},
        {"unsigned int", {.size = 4}},
        {"int", {.size = 4, .is_signed = true}},
        {"JVMFlag::Flags", {.size = 4}},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(types[i].name, type) == 0)
            return types[i].field;
    return (struct hotspot_field){.size = sizeof(uint64_t)};
}

static void *member_of(struct hotspot_layout *layout, const struct wanted_field *wanted)
{
    return (char *)layout + wanted->at;
}

static struct hotspot_field *find_field(struct hotspot_layout *layout, const struct wanted_field *list,
                                        size_t count, const char *owner, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(list[i].owner, owner) == 0 && strcmp(list[i].name, name) == 0)
            return member_of(layout, &list[i]);
    return NULL;
}

static void read_fields(struct table_reader *reader)
{
    uint64_t entry = reader->values[HOTSPOT_FIELDS];
    for (size_t i = 0; i < MOST_ENTRIES; i++, entry += reader->values[HOTSPOT_FIELD_STRIDE]) {
        char text[LONGEST_NAME], name[LONGEST_NAME], type[LONGEST_NAME];
        hotspot_read_text(&reader->memory, column(reader, entry, HOTSPOT_FIELD_OWNER), text, sizeof text);
        if (!*text)
            return;
        const char *owner = strcmp(text, "CompiledMethod") == 0 ? "nmethod" : text; // its base until 23
        hotspot_read_text(&reader->memory, column(reader, entry, HOTSPOT_FIELD_NAME), name, sizeof name);
        struct hotspot_field *member =
            find_field(reader->layout, wanted_members, COUNT_OF(wanted_members), owner, name);
        struct hotspot_field *field =
            member ? member
                   : find_field(reader->layout, wanted_statics, COUNT_OF(wanted_statics), owner, name);
        uint64_t place = column(reader, entry, member ? HOTSPOT_FIELD_OFFSET : HOTSPOT_FIELD_ADDRESS);
        if (!field || (member && place > HOTSPOT_LARGEST_TYPE - sizeof(uint64_t)))
            continue;
        hotspot_read_text(&reader->memory, column(reader, entry, HOTSPOT_FIELD_TYPE), type, sizeof type);
        *field = field_of_type(type);
        field->place = place;
    }
}

static void read_sizes(struct table_reader *reader)
{
    uint64_t entry = reader->values[HOTSPOT_TYPES];
    for (size_t i = 0; i < MOST_ENTRIES; i++, entry += reader->values[HOTSPOT_TYPE_STRIDE]) {
        char name[LONGEST_NAME];
        hotspot_read_text(&reader->memory, column(reader, entry, HOTSPOT_TYPE_NAME), name, sizeof name);
        if (!*name)
            return;
        for (size_t j = 0; j < COUNT_OF(wanted_sizes); j++)
            if (strcmp(wanted_sizes[j].owner, name) == 0)
                *(uint64_t *)member_of(reader->layout, &wanted_sizes[j]) =
                    column(reader, entry, HOTSPOT_TYPE_SIZE);
    }
}

static bool has_all(struct hotspot_layout *layout, const struct wanted_field *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!list[i].is_optional && !((struct hotspot_field *)member_of(layout, &list[i]))->size)
            return false;
    return true;
}

static bool is_complete(struct hotspot_layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(wanted_sizes); i++)
        if (*(uint64_t *)member_of(layout, &wanted_sizes[i]) - 1 >= HOTSPOT_LARGEST_TYPE)
            return false;
    const typeof(layout->nmethod) *nmethod = &layout->nmethod;
    bool has_addresses = layout->blob.code_begin.size && nmethod->verified_entry.size &&
                         nmethod->deopt_begin.size && nmethod->scopes_begin.size &&
                         nmethod->dependencies_offset.size && nmethod->metadata_offset.size;
    bool has_offsets = layout->blob.code_offset.size && nmethod->verified_offset.size &&
                       nmethod->deopt_offset.size && nmethod->scopes_offset.size &&
                       nmethod->immutable_data.size && nmethod->immutable_size.size &&
                       (nmethod->metadata_offset.size || layout->blob.mutable_data.size);
    return (has_addresses || has_offsets) && has_all(layout, wanted_members, COUNT_OF(wanted_members)) &&
           has_all(layout, wanted_statics, COUNT_OF(wanted_statics));
}

enum hotspot_reading hotspot_layout_read(struct hotspot_layout *layout, struct hotspot_memory *memory)
{
    // The tables are filled when the library is loaded. This stub is made once the flags have been read.
    const struct hotspot_field *first_stub = &layout->statics.call_stub_return;
    if (first_stub->size && !hotspot_fetch(memory, 0, *first_stub))
        return HOTSPOT_NOT_YET;
    AUTO_FREE struct hotspot_pages *pages = hotspot_pages_create(memory);
    struct table_reader reader = {layout, hotspot_paged(pages), {0}};
    bool had_begun = first_stub->size;
    for (size_t i = 0; i < HOTSPOT_STUB_LIST; i++)
        reader.values[i] = hotspot_read_number(&reader.memory, layout->symbols[i], sizeof(uint64_t));
    read_fields(&reader);
    read_sizes(&reader);
    layout->version = (uint32_t)hotspot_fetch(memory, 0, layout->statics.version);
    hotspot_read_text(memory, hotspot_fetch(memory, 0, layout->statics.release), layout->release,
                      sizeof layout->release);
    if (!hotspot_fetch(memory, 0, *first_stub))
        return HOTSPOT_NOT_YET;
    if (layout->version >= HOTSPOT_OLDEST && layout->version <= HOTSPOT_NEWEST && is_complete(layout))
        return HOTSPOT_KNOWN;
    return had_begun ? HOTSPOT_UNKNOWN : HOTSPOT_NOT_YET;
}
