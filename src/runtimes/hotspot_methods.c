// Java methods: their names, source files and lines, and the labels made of them.
#include "base/order.h"
#include "base/zigzag.h"
#include "runtimes/hotspot.h"

enum { USUAL_SYMBOL = 96, LONGEST_SYMBOL = 1024 };
enum { WORD = 8, HAS_LINES = 1, LARGEST_LINE_TABLE = 1 << 18, MOST_LABELS = 1 << 21 };

// Redefining a class frees its old methods, and no counter tells of that.
#define CHECK_INTERVAL (500 * MILLISECOND)

// In a class file each half of a surrogate pair is encoded by itself, in three bytes, which is not UTF-8.
static void join_surrogates(char *text)
{
    uint8_t *to = (uint8_t *)text;
    for (const uint8_t *from = to; *from;) {
        if (from[0] != 0xed || from[1] >> 4 != 0xa || !from[2] || from[3] != 0xed || from[4] >> 4 != 0xb ||
            !from[5]) {
            *to++ = *from++;
            continue;
        }
        uint32_t code = 0x10000 + ((from[1] & 15U) << 16 | (from[2] & 63U) << 10 | (from[4] & 15U) << 6 |
                                   (from[5] & 63U));
        from += 6;
        *to++ = (uint8_t)(0xf0 | code >> 18);
        for (int shift = 12; shift >= 0; shift -= 6)
            *to++ = 0x80 | (code >> shift & 63);
    }
    *to = 0;
}

// Returns false unless it is a text that a class file may hold.
static bool read_symbol(struct hotspot *vm, uint64_t address, char text[LONGEST_SYMBOL])
{
    uint8_t copy[USUAL_SYMBOL];
    struct bytes head = {copy, hotspot_read_some(&vm->memory, address, copy, sizeof copy)};
    size_t length = MIN(hotspot_get(head, vm->layout.symbol.length), LONGEST_SYMBOL - 1);
    uint64_t body = vm->layout.symbol.body.place;
    if (body + length <= head.size)
        memcpy(text, copy + body, length);
    else if (!hotspot_read(&vm->memory, address + body, text, length))
        return false;
    text[length] = 0;
    if (!length || strlen(text) != length)
        return false;
    join_surrogates(text);
    return true;
}

static bool read_constant(struct hotspot *vm, uint64_t pool, struct bytes header, uint64_t index,
                          char text[LONGEST_SYMBOL])
{
    return index && index < hotspot_get(header, vm->layout.pool.length) &&
           read_symbol(
               vm, hotspot_read_number(&vm->memory, pool + vm->layout.sizes.pool + index * WORD, WORD), text);
}

// The class of a lambda or a method handle has an address and a serial number in its name, which differ from
// run to run.
static void drop_serial_numbers(char *class_name)
{
    char *address = strstr(class_name, "+0x");
    if (!address)
        return;
    *address = 0;
    char *lambda = strstr(class_name, "$$Lambda$");
    if (lambda)
        lambda[strlen("$$Lambda")] = 0;
}

static bool read_names(struct hotspot *vm, struct hotspot_method *method, struct bytes constant)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint8_t copy[HOTSPOT_LARGEST_TYPE];
    struct bytes header = {copy, layout->sizes.pool};
    uint64_t pool = hotspot_get(constant, layout->method.pool);
    char class_name[LONGEST_SYMBOL], name[LONGEST_SYMBOL], file[LONGEST_SYMBOL];
    if (!hotspot_read(&vm->memory, pool, copy, header.size) ||
        !read_constant(vm, pool, header, hotspot_get(constant, layout->method.name), name) ||
        !read_symbol(
            vm, hotspot_fetch(&vm->memory, hotspot_get(header, layout->pool.holder), layout->pool.class_name),
            class_name))
        return false;
    drop_serial_numbers(class_name);
    const char *last_slash = strrchr(class_name, '/');
    int package = last_slash ? (int)(last_slash + 1 - class_name) : 0;
    if (read_constant(vm, pool, header, hotspot_get(header, layout->pool.file), file))
        method->file = text_format("%.*s%s", package, class_name, file);
    for (char *slash = class_name; (slash = strchr(slash, '/'));)
        *slash = '.';
    method->name = text_format("%s.%s", class_name, name);
    method->hash = hash_bytes_64(method->name, strlen(method->name),
                                 method->file ? hash_bytes_64(method->file, strlen(method->file), 0) : 0);
    return true;
}

static int by_offset(const void *left, const void *right)
{
    const struct hotspot_line *a = left, *b = right;
    return a->offset != b->offset ? ORDER(a->offset, b->offset) : ORDER(b->line, a->line);
}

// Each entry is a step from the last: in one byte, or after an escape in two signed numbers.
static void read_lines(struct hotspot *vm, struct hotspot_method *method, uint64_t end)
{
    enum { ESCAPE = 0xff, LINE_BITS = 3 };
    uint64_t start = method->code + method->code_size;
    size_t size = end > start ? MIN(end - start, LARGEST_LINE_TABLE) : 0;
    AUTO_FREE uint8_t *table = NEW_ARRAY(uint8_t, size + 1);
    if (!hotspot_read(&vm->memory, start, table, size))
        return;
    struct cursor cursor = cursor_over((struct bytes){table, size});
    struct hotspot_line entry = {0};
    for (uint8_t step; (step = cursor_u8(&cursor));) {
        bool is_long = step == ESCAPE;
        entry.offset +=
            is_long ? (uint32_t)unzigzag(hotspot_unpack(&vm->layout, &cursor)) : step >> LINE_BITS;
        entry.line += is_long ? (uint32_t)unzigzag(hotspot_unpack(&vm->layout, &cursor))
                              : step & ((1U << LINE_BITS) - 1);
        VECTOR_PUSH(&method->lines, entry);
    }
    if (cursor.failed)
        method->lines.count = 0;
    VECTOR_SORT(&method->lines, by_offset);
}

uint32_t hotspot_line_of(const struct hotspot_method *method, uint64_t bytecode_offset)
{
    size_t count = COUNT_BEFORE(i, method->lines.count, method->lines.items[i].offset <= bytecode_offset);
    return count ? method->lines.items[count - 1].line : 0;
}

static uint64_t hash_of_header(const struct hotspot_layout *layout, struct bytes header)
{
    uint64_t facts[] = {hotspot_get(header, layout->method.pool), hotspot_get(header, layout->method.size),
                        hotspot_get(header, layout->method.code_size),
                        hotspot_get(header, layout->method.name)};
    return hash_bytes_64(facts, sizeof facts, 0);
}

static struct hotspot_method *read_method(struct hotspot *vm, uint64_t address, uint64_t constant,
                                          struct bytes header)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct hotspot_method method = {.address = address,
                                    .constant = constant,
                                    .code = constant + header.size,
                                    .code_size = hotspot_get(header, layout->method.code_size),
                                    .header_hash = hash_of_header(layout, header),
                                    .epoch = vm->collections.epoch,
                                    .checked = vm->read_clock()};
    uint64_t size = hotspot_get(header, layout->method.size) * WORD;
    if (header.size + method.code_size > size || !read_names(vm, &method, header))
        return NULL;
    if (hotspot_get(header, layout->method.flags) & HAS_LINES)
        read_lines(vm, &method, constant + size);
    VECTOR_PUSH(&vm->methods, NEW(struct hotspot_method));
    *VECTOR_LAST(&vm->methods) = method;
    vm->kept_size +=
        sizeof method + 2 * strlen(method.name) + method.lines.capacity * sizeof *method.lines.items;
    return VECTOR_LAST(&vm->methods);
}

// Without the counter of unloaded classes, any collection may have unloaded some.
void hotspot_check_collections(struct hotspot *vm)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct hotspot_collections *last = &vm->collections;
    last->checked = vm->read_clock();
    if (!vm->java_heap)
        vm->java_heap = hotspot_fetch(&vm->memory, 0, layout->statics.java_heap);
    uint64_t unloaded = 0;
    uint32_t count;
    bool has_counter =
        vm->unloaded_classes && hotspot_read(&vm->memory, vm->unloaded_classes, &unloaded, WORD);
    if (!hotspot_read(&vm->memory, vm->java_heap + layout->collections.place, &count, sizeof count))
        return;
    bool has_collected = last->was_read && count != last->count;
    if (has_collected)
        last->latest = vm->read_clock();
    if (has_counter && last->has_counter ? unloaded != last->unloaded : has_collected) {
        last->epoch += count - last->count > 1 ? 2 : 1;
        last->epoch_start = vm->read_clock();
    }
    last->has_counter = has_counter;
    last->unloaded = unloaded;
    last->count = count;
    last->was_read = true;
}

// What the process no longer shows, since it has ended, stays as it was.
static struct hotspot_method *refresh(struct hotspot *vm, uint64_t address, struct hotspot_method *known,
                                      bool is_guess)
{
    uint8_t copy[HOTSPOT_LARGEST_TYPE];
    struct bytes header = {copy, vm->layout.sizes.const_method};
    uint64_t constant = 0;
    bool is_of_epoch = known && known->epoch == vm->collections.epoch;
    if (!hotspot_read(&vm->memory, address + vm->layout.method.constant.place, &constant, WORD))
        return is_of_epoch ? known : NULL;
    if (!hotspot_read(&vm->memory, constant, copy, header.size))
        return NULL;
    if (is_of_epoch && constant == known->constant &&
        hash_of_header(&vm->layout, header) == known->header_hash) {
        known->checked = vm->read_clock();
        return known;
    }
    struct hotspot_method *method = read_method(vm, address, constant, header);
    if (!method)
        return NULL;
    hotspot_check_collections(vm);
    // It is the frame's if no class has been unloaded since, or if it has outlived the one unloading.
    bool has_survived = known && known->hash == method->hash && vm->collections.epoch - known->epoch <= 1;
    method->sure_from = has_survived ? known->sure_from : vm->collections.epoch_start;
    if (is_of_epoch && !has_survived)
        method->sure_from = method->checked;
    // A freed method looks sound until its place is taken, so only a true frame shows that it is still alive.
    if (method->epoch && (is_guess || vm->time < vm->collections.epoch_start))
        method->epoch--;
    return method;
}

const struct hotspot_method *hotspot_method_at(struct hotspot *vm, uint64_t address, bool is_guess)
{
    if (address % WORD)
        return NULL;
    uint32_t hash = hash_u64(address);
    struct index_slot *place = NULL;
    INDEX_PROBE (slot, &vm->method_index, hash)
        if (vm->methods.items[slot->id - 1]->address == address)
            place = slot;
    struct hotspot_method *known = place ? vm->methods.items[place->id - 1] : NULL, *method = known;
    if (!known || known->epoch != vm->collections.epoch || vm->time - known->checked > CHECK_INTERVAL)
        method = refresh(vm, address, known, is_guess);
    if (method && method != known && place)
        place->id = (uint32_t)vm->methods.count;
    else if (method && !known)
        index_add(&vm->method_index, hash, (uint32_t)vm->methods.count);
    return method && vm->time >= method->sure_from ? method : NULL;
}

void hotspot_forget_methods(struct hotspot *vm)
{
    VECTOR_EACH (method, &vm->methods) {
        free((*method)->name);
        free((*method)->file);
        VECTOR_FREE(&(*method)->lines);
        free(*method);
    }
    VECTOR_FREE(&vm->methods);
    index_free(&vm->method_index);
}

static uint32_t find_label(const struct hotspot *vm, uint64_t hash)
{
    INDEX_PROBE (slot, &vm->label_index, (uint32_t)hash)
        if (vm->labels.items[slot->id - 1].hash == hash)
            return vm->labels.items[slot->id - 1].label;
    return 0;
}

static uint32_t add_label(struct hotspot *vm, uint64_t hash, const struct symbol_place *places, size_t count)
{
    if (vm->labels.count == MOST_LABELS)
        return 0;
    VECTOR_PUSH(&vm->labels, {hash, vm->make_label(vm->context, places, count)});
    index_add(&vm->label_index, (uint32_t)hash, (uint32_t)vm->labels.count);
    return VECTOR_LAST(&vm->labels).label;
}

uint32_t hotspot_label(struct hotspot *vm, const struct hotspot_scope *scopes, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_bytes_64((uint64_t[]){scopes[i].method->hash, scopes[i].line}, 2 * sizeof hash, hash);
    uint32_t label = find_label(vm, hash);
    if (label)
        return label;
    AUTO_FREE struct symbol_place *places = NEW_ARRAY(struct symbol_place, count);
    for (size_t i = 0; i < count; i++)
        places[i] = (struct symbol_place){scopes[i].method->name, scopes[i].method->file, scopes[i].line};
    return add_label(vm, hash, places, count);
}

uint32_t hotspot_plain_label(struct hotspot *vm, const char *name)
{
    uint64_t hash = hash_bytes_64(name, strlen(name), 1);
    uint32_t label = find_label(vm, hash);
    return label ? label : add_label(vm, hash, &(struct symbol_place){.function = name}, 1);
}
