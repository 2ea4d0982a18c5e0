// The code cache: its heaps, the blobs in them, and the interpreter.
#include "runtimes/hotspot_cpu.h"

enum { WORD = 8, MOST_HEAPS = 8, FREE_SEGMENT = 0xff, MAP_WINDOW = 512, MOST_STUBS = 4096 };
#define LARGEST_BLOB (16 * MIB)
#define LARGEST_FRAME (16 * MIB)
// Unless a collection begins, code is not freed, and other code compiled into its place, this soon after it
// ran.
#define SHORTEST_REUSE (100 * MILLISECOND)

static uint64_t fetch(struct hotspot *vm, uint64_t base, struct hotspot_field field)
{
    return hotspot_fetch(&vm->memory, base, field);
}

static bool append_copy(struct hotspot *vm, byte_buffer *copy, uint64_t address, uint64_t size)
{
    return size <= LARGEST_BLOB && hotspot_read(&vm->memory, address, VECTOR_EXTEND(copy, size), size);
}

static void find_heaps(struct hotspot *vm)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t array = fetch(vm, 0, layout->statics.heaps), items = fetch(vm, array, layout->array.items);
    uint64_t count = fetch(vm, array, layout->array.length);
    while (vm->heaps.count < MIN(count, MOST_HEAPS)) {
        uint64_t heap = hotspot_read_number(&vm->memory, items + vm->heaps.count * WORD, WORD);
        uint64_t space = heap + layout->heap.memory.place;
        struct hotspot_heap found = {
            {fetch(vm, space, layout->heap.low), fetch(vm, space, layout->heap.high)},
            fetch(vm, heap + layout->heap.map.place, layout->heap.low),
            (unsigned)fetch(vm, heap, layout->heap.segment_bits) % 32};
        if (!found.range.start || !found.range.end || !found.map || !found.segment_bits)
            return;
        VECTOR_PUSH(&vm->heaps, found);
    }
}

// The interpreter is a row of codelets. The entries for methods are among the last that are made, and the
// very last is for frames that were compiled.
static void find_interpreter(struct hotspot *vm)
{
    const typeof(vm->layout.interpreter) *fields = &vm->layout.interpreter;
    uint64_t queue = fetch(vm, 0, vm->layout.statics.interpreter), start = fetch(vm, queue, fields->buffer);
    byte_buffer *copy = &vm->interpreter_copy;
    copy->count = vm->method_entries.count = 0;
    if (!start || !append_copy(vm, copy, start, fetch(vm, queue, fields->end)))
        return;
    char name[32] = "";
    for (uint64_t at = 0, size; at < copy->count; at += size) {
        struct bytes codelet = {copy->items + at, copy->count - at};
        size = hotspot_get(codelet, fields->codelet_size);
        if (size < vm->layout.sizes.codelet || size > codelet.size)
            return;
        hotspot_read_text(&vm->memory, hotspot_get(codelet, fields->codelet_name), name, sizeof name);
        if (strstr(name, "method entry point"))
            VECTOR_PUSH(&vm->method_entries, {start + at + vm->layout.sizes.codelet, start + at + size});
    }
    if (strstr(name, "deoptimization entry"))
        vm->interpreter = (struct hotspot_range){start, start + copy->count};
}

void hotspot_find_code(struct hotspot *vm)
{
    find_heaps(vm);
    vm->call_stub_return = fetch(vm, 0, vm->layout.statics.call_stub_return);
    find_interpreter(vm);
}

static const struct hotspot_heap *heap_of(const struct hotspot *vm, uint64_t pc)
{
    VECTOR_EACH (heap, &vm->heaps)
        if (hotspot_holds(heap->range, pc))
            return heap;
    return NULL;
}

bool hotspot_is_in_cache(const struct hotspot *vm, uint64_t pc)
{
    return heap_of(vm, pc);
}

// A heap's map has a byte for each segment, which says how far to go back towards its block's first. Returns
// 0 for none.
static uint64_t find_block(struct hotspot *vm, const struct hotspot_heap *heap, uint64_t pc)
{
    uint8_t window[MAP_WINDOW] = {0};
    uint64_t segment = (pc - heap->range.start) >> heap->segment_bits, first = UINT64_MAX;
    for (;;) {
        if (segment < first) {
            first = segment - MIN(segment, MAP_WINDOW - 1);
            if (!hotspot_read(&vm->memory, heap->map + first, window, segment - first + 1))
                return 0;
        }
        uint8_t back = window[segment - first];
        if (!back)
            return heap->range.start + (segment << heap->segment_bits);
        if (back == FREE_SEGMENT || back > segment)
            return 0;
        segment -= back;
    }
}

// A number that changes when the blob is freed or replaced, or 0 if it cannot be read. A compilation's number
// is never given again.
static uint64_t read_identity(struct hotspot *vm, struct hotspot_blob *blob, bool *is_ready)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint8_t copy[2 * HOTSPOT_LARGEST_TYPE];
    bool is_method = blob->kind == BLOB_METHOD;
    struct bytes block = {copy, layout->sizes.heap_block};
    struct bytes header = {copy + block.size, is_method ? layout->sizes.nmethod : layout->sizes.blob};
    if (!hotspot_read(&vm->memory, blob->start - block.size, copy, block.size + header.size))
        return 0;
    uint64_t facts[] = {hotspot_get(block, layout->heap.is_used), hotspot_get(header, layout->blob.name),
                        hotspot_get(header, layout->blob.size),
                        is_method ? hotspot_get(header, layout->nmethod.id) : 0};
    int64_t state = is_method ? (int64_t)hotspot_get(header, layout->nmethod.state) : 0;
    *is_ready = facts[0] && state >= 0;
    blob->is_current = state == 0;
    return hash_bytes_64(facts, sizeof facts, 0) | 1;
}

static enum hotspot_blob_kind kind_of(const char *name)
{
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0)
        return BLOB_METHOD;
    if (strstr(name, "I2C/C2I"))
        return BLOB_ADAPTER;
    return strstr(name, "vtable chunks") || strstr(name, "InlineCacheBuffer") ||
                   strstr(name, "MethodHandles adapters")
               ? BLOB_DISPATCH
               : BLOB_STUB;
}

static struct bytes part_of(const byte_buffer *copy, uint64_t from, uint64_t to)
{
    return from < to && to <= copy->count ? (struct bytes){copy->items + from, to - from} : (struct bytes){0};
}

// Older versions keep addresses where newer ones keep offsets.
static uint64_t address_in(struct bytes header, struct hotspot_field address, uint64_t base,
                           struct hotspot_field offset)
{
    return address.size ? hotspot_get(header, address) : base + hotspot_get(header, offset);
}

static bool find_scopes(struct hotspot *vm, struct hotspot_blob *blob, struct bytes header)
{
    const typeof(vm->layout.nmethod) *fields = &vm->layout.nmethod;
    uint64_t places = hotspot_get(header, fields->places_offset);
    uint64_t metadata = hotspot_get(header, fields->metadata_offset);
    if (!fields->immutable_data.size) {
        uint64_t scopes = hotspot_get(header, fields->scopes_begin) - blob->start;
        blob->metadata = part_of(&blob->copy, metadata, scopes);
        blob->scopes = part_of(&blob->copy, scopes, places);
        blob->places = part_of(&blob->copy, places, hotspot_get(header, fields->dependencies_offset));
        return true;
    }
    const typeof(vm->layout.blob) *common = &vm->layout.blob;
    uint64_t size = hotspot_get(header, fields->immutable_size),
             scopes = hotspot_get(header, fields->scopes_offset);
    uint64_t relocations = common->mutable_data.size ? hotspot_get(header, common->relocation_size) : 0;
    if (!append_copy(vm, &blob->more, hotspot_get(header, fields->immutable_data), size) ||
        !append_copy(vm, &blob->more, hotspot_get(header, common->mutable_data) + relocations,
                     hotspot_get(header, common->mutable_size) - relocations))
        return false;
    blob->places = part_of(&blob->more, places, scopes);
    blob->scopes = part_of(&blob->more, scopes, size);
    blob->metadata = common->mutable_data.size
                         ? part_of(&blob->more, size, blob->more.count)
                         : part_of(&blob->copy, blob->code_end - blob->start + metadata, blob->copy.count);
    return true;
}

static bool describe_method(struct hotspot *vm, struct hotspot_blob *blob, struct bytes header)
{
    const typeof(vm->layout.nmethod) *fields = &vm->layout.nmethod;
    blob->method = hotspot_get(header, fields->method);
    blob->is_native = strcmp(blob->name, "nmethod") != 0;
    blob->id = (uint32_t)hotspot_get(header, fields->id);
    blob->entry = address_in(header, fields->verified_entry, blob->code, fields->verified_offset);
    blob->osr_entry = hotspot_get(header, fields->osr_entry);
    blob->stubs = blob->start + hotspot_get(header, fields->stub_offset);
    blob->deopt_handlers[0] = address_in(header, fields->deopt_begin, blob->start, fields->deopt_offset);
    blob->deopt_handlers[1] =
        address_in(header, fields->handle_deopt_begin, blob->start, fields->handle_deopt_offset);
    blob->original_pc = hotspot_get(header, fields->original_pc);
    if (!find_scopes(vm, blob, header))
        return false;
    blob->has_all_places = hotspot_has_all_places(vm, blob);
    return true;
}

static bool fill_blob(struct hotspot *vm, struct hotspot_blob *blob)
{
    const typeof(vm->layout.blob) *fields = &vm->layout.blob;
    bool is_ready = false;
    hotspot_read_text(&vm->memory, fetch(vm, blob->start, fields->name), blob->name, sizeof blob->name);
    blob->kind = kind_of(blob->name);
    blob->checked = vm->read_clock();
    blob->identity = read_identity(vm, blob, &is_ready);
    if (!is_ready || !*blob->name ||
        !append_copy(vm, &blob->copy, blob->start, fetch(vm, blob->start, fields->size)))
        return false;
    struct bytes header = {blob->copy.items, blob->copy.count};
    blob->end = blob->start + header.size;
    blob->code = address_in(header, fields->code_begin, blob->start, fields->code_offset);
    blob->code_end = blob->start + hotspot_get(header, fields->data_offset);
    uint64_t words = hotspot_get(header, fields->frame_size),
             complete = hotspot_get(header, fields->frame_complete);
    blob->frame_size = words <= LARGEST_FRAME / WORD ? words * WORD : 0;
    blob->frame_complete = complete <= header.size ? blob->code + complete : 0;
    return blob->start <= blob->code && blob->code < blob->code_end && blob->code_end <= blob->end &&
           (blob->kind != BLOB_METHOD || describe_method(vm, blob, header)) &&
           read_identity(vm, blob, &is_ready) == blob->identity;
}

static void mark_freed(struct hotspot *vm, struct hotspot_blob *blob)
{
    vm->kept_size -= MIN(vm->kept_size, blob->copy.count + blob->more.count);
    buffer_free(&blob->copy);
    buffer_free(&blob->more);
    blob->places = blob->scopes = blob->metadata = (struct bytes){0};
    blob->is_freed = true;
}

// What the process no longer shows, since it has ended, stays as it was.
static bool is_still_there(struct hotspot *vm, struct hotspot_blob *blob)
{
    if (blob->is_freed || blob->checked >= vm->time)
        return !blob->is_freed;
    bool is_ready;
    int64_t now = vm->read_clock();
    uint64_t identity = read_identity(vm, blob, &is_ready);
    if (identity && identity != blob->identity)
        mark_freed(vm, blob);
    else
        blob->checked = now;
    return !blob->is_freed;
}

// `earlier` is the blob that is known to have been at the address in hand, or NULL.
static struct hotspot_blob *add_blob(struct hotspot *vm, uint64_t start, const struct hotspot_blob *earlier)
{
    struct hotspot_blob *blob = NEW(struct hotspot_blob);
    blob->start = start;
    bool is_sound = fill_blob(vm, blob);
    vm->kept_size += blob->copy.count + blob->more.count;
    if (!is_sound) {
        mark_freed(vm, blob);
        free(blob);
        return NULL;
    }
    hotspot_check_collections(vm);
    // Of two methods that were both seen there about the frame's time, either may be the frame's.
    if (earlier && earlier->kind == BLOB_METHOD && vm->time - earlier->checked < SHORTEST_REUSE)
        blob->sure_from = blob->checked;
    else if (blob->id > vm->highest_id)
        blob->sure_from = MAX(blob->checked - SHORTEST_REUSE, vm->collections.latest);
    if (blob->sure_from <= vm->time)
        vm->highest_id = MAX(vm->highest_id, blob->id);
    vm->kept_size += sizeof *blob;
    VECTOR_PUSH(&vm->blobs, blob);
    index_add(&vm->blob_index, hash_u64(start), (uint32_t)vm->blobs.count);
    return blob;
}

static struct hotspot_blob *find_blob(struct hotspot *vm, uint64_t pc, const struct hotspot_blob *earlier)
{
    const struct hotspot_heap *heap = heap_of(vm, pc);
    uint64_t block = heap ? find_block(vm, heap, pc) : 0, start = block + vm->layout.sizes.heap_block;
    if (!block)
        return NULL;
    uint32_t hash = hash_u64(start);
    INDEX_PROBE (slot, &vm->blob_index, hash) {
        struct hotspot_blob *known = vm->blobs.items[slot->id - 1];
        if (known->start != start)
            continue;
        if (is_still_there(vm, known))
            return known;
        earlier = known;
        index_remove(&vm->blob_index, slot);
        break;
    }
    return add_blob(vm, start, earlier);
}

static struct bytes module_code_at(struct unwind_module *module, uint64_t offset)
{
    return hotspot_code_at(((struct hotspot_module *)module)->blob, offset);
}

struct hotspot_module hotspot_module_of(const struct hotspot_blob *blob)
{
    static const struct unwind_module_methods methods = {.find_frame = unwind_find_no_frame,
                                                         .code_at = module_code_at};
    return (struct hotspot_module){{.methods = &methods}, blob};
}

static struct hotspot_site make_site(const struct hotspot *vm, struct hotspot_blob *blob, uint64_t pc)
{
    uint64_t target;
    bool has_place =
        blob->kind == BLOB_METHOD &&
        (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1] || hotspot_has_place(vm, blob, pc));
    return (struct hotspot_site){pc, blob, .has_place = has_place,
                                 .is_return = has_place || vm->cpu->follows_call(blob, pc, &target)};
}

// Reading is most of the cost of a walk. A caller that fits a call in code which was lately seen needs none.
static bool is_vouched_for(const struct hotspot *vm, const struct hotspot_site *site)
{
    const struct hotspot_blob *blob = site->blob;
    const struct hotspot_collections *collections = &vm->collections;
    return site->has_place && !blob->is_freed && blob->is_current &&
           vm->time - blob->checked < SHORTEST_REUSE / 2 && collections->checked >= vm->time &&
           blob->checked > MAX(collections->latest, collections->epoch_start);
}

struct hotspot_site *hotspot_site_at(struct hotspot *vm, uint64_t pc, bool made_call)
{
    uint32_t hash = hash_u64(pc);
    struct hotspot_site *site = NULL;
    INDEX_PROBE (slot, &vm->site_index, hash)
        if (vm->sites.items[slot->id - 1].pc == pc)
            site = &vm->sites.items[slot->id - 1];
    if (site && ((made_call && is_vouched_for(vm, site)) || is_still_there(vm, site->blob)))
        return site;
    struct hotspot_blob *blob = find_blob(vm, pc, site ? site->blob : NULL);
    if (!blob || pc < blob->code || pc > blob->code_end)
        return NULL;
    if (!site) {
        site = VECTOR_EXTEND(&vm->sites, 1);
        index_add(&vm->site_index, hash, (uint32_t)vm->sites.count);
        vm->kept_size += 2 * sizeof *site;
    }
    *site = make_site(vm, blob, pc);
    return site;
}

static void read_stubs(struct hotspot *vm)
{
    struct {
        uint64_t next, group, name;
        struct hotspot_range range;
    } entry = {.next = hotspot_read_number(&vm->memory, vm->layout.symbols[HOTSPOT_STUB_LIST], WORD)};
    if (entry.next)
        vm->stubs.count = 0;
    while (vm->stubs.count < MOST_STUBS && hotspot_read(&vm->memory, entry.next, &entry, sizeof entry)) {
        VECTOR_PUSH(&vm->stubs, {.range = entry.range});
        hotspot_read_text(&vm->memory, entry.name, VECTOR_LAST(&vm->stubs).name,
                          sizeof vm->stubs.items->name);
    }
}

static const struct hotspot_stub *find_stub(const struct hotspot *vm, uint64_t pc)
{
    const struct hotspot_stub *smallest = NULL;
    VECTOR_EACH (stub, &vm->stubs)
        if (hotspot_holds(stub->range, pc) && *stub->name &&
            (!smallest || stub->range.start > smallest->range.start))
            smallest = stub;
    return smallest;
}

// The list grows while the machine starts, at its head.
const struct hotspot_stub *hotspot_stub_at(struct hotspot *vm, uint64_t pc)
{
    uint64_t head = hotspot_read_number(&vm->memory, vm->layout.symbols[HOTSPOT_STUB_LIST], WORD);
    if (head && head != vm->stub_head) {
        vm->stub_head = head;
        read_stubs(vm);
    }
    return find_stub(vm, pc);
}

void hotspot_forget_code(struct hotspot *vm)
{
    VECTOR_EACH (blob, &vm->blobs) {
        mark_freed(vm, *blob);
        free(*blob);
    }
    VECTOR_FREE(&vm->blobs);
    VECTOR_FREE(&vm->sites);
    index_free(&vm->blob_index);
    index_free(&vm->site_index);
}
