#include "sites.h"

#include "own_code.h"

#include <sched.h>

enum {
    TABLE_SIZE = 3 << 20,
    BUCKET_COUNT = 1 << 17,
    LONGEST_SEARCH = 64,
    RECENT_BITS = 13,
};

struct site_index {
    _Atomic uint32_t by_content[BUCKET_COUNT];
    _Atomic uint32_t by_pointers[1 << RECENT_BITS]; // only guesses
};

_Atomic uint32_t site_key;
static void *_Atomic index_memory;
static char *_Atomic latest_table; // a new child's is still its parent's
static _Atomic uint32_t used = SITE_UNIT;

static char *open_table(void)
{
    char *table = process_wiped.sites, *parent = latest_table;
    if (LIKELY(table))
        return table;
    KEEP_ERRNO;
    char *own = process_map_slot(SITE_SLOT, true);
    if (!own)
        return NULL;
    uint64_t signals = process_block_signals();
    if (!atomic_exchange(&process_wiped.is_opening_sites, true)) {
        if (parent) {
            memcpy(own, parent, MIN(used, TABLE_SIZE));
            own_memory_unmap(parent, SLOT_SIZE);
        } else {
            site_key = (uint32_t)(process_nanoseconds() ^ (intptr_t)own >> 12) | 1;
        }
        process_wiped.sites = latest_table = own;
    } else {
        own_memory_unmap(own, SLOT_SIZE);
    }
    while (!process_wiped.sites)
        sched_yield();
    process_restore_signals(signals);
    return process_wiped.sites;
}

static struct shared_site *site_at(uint32_t number)
{
    return (struct shared_site *)(process_wiped.sites + (size_t)number * SITE_UNIT);
}

static size_t kept_size(struct site_text text)
{
    return text.start ? MIN(text.size, LONGEST_SITE_TEXT) : 0;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static uint64_t hash_text(uint64_t hash, struct site_text text)
{
    size_t size = kept_size(text), at = 0;
    uint64_t word = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text.start + at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = size; at < size; at++)
        word = word << 8 | (uint8_t)text.start[at];
    return mix(hash, word);
}

static bool text_is(const char *stored, uint16_t stored_size, struct site_text text)
{
    size_t size = kept_size(text);
    return stored_size == size + 1 && (!size || memcmp(stored, text.start, size) == 0);
}

static bool site_is(const struct shared_site *site, const struct site_parts *parts)
{
    return site->line == parts->line && site->color == parts->color &&
           text_is(site->texts, site->name_size, parts->name) &&
           text_is(site->texts + site->name_size, site->function_size, parts->function) &&
           text_is(site->texts + site->name_size + site->function_size, site->file_size, parts->file);
}

static uint16_t put_text(char **next, struct site_text text)
{
    size_t size = kept_size(text);
    if (size)
        memcpy(*next, text.start, size);
    (*next)[size] = '\0';
    *next += size + 1;
    return (uint16_t)(size + 1);
}

static uint32_t add_site(const struct site_parts *parts, uint32_t room)
{
    size_t texts = kept_size(parts->name) + kept_size(parts->function) + kept_size(parts->file) + 3;
    uint32_t size = (uint32_t)(sizeof(struct shared_site) + texts + SITE_UNIT - 1) / SITE_UNIT * SITE_UNIT;
    uint32_t start = used;
    do {
        if (start + size > room)
            return 0;
    } while (!atomic_compare_exchange_weak(&used, &start, start + size));
    struct shared_site *site = site_at(start / SITE_UNIT);
    char *next = site->texts;
    site->line = parts->line;
    site->color = parts->color;
    site->is_cut = parts->name.start && parts->name.size > LONGEST_SITE_TEXT;
    site->name_size = put_text(&next, parts->name);
    site->function_size = put_text(&next, parts->function);
    site->file_size = put_text(&next, parts->file);
    return start / SITE_UNIT;
}

static struct site_index *open_index(void)
{
    if (LIKELY(index_memory && process_wiped.sites))
        return index_memory;
    KEEP_ERRNO;
    return open_table() ? process_map_once(&index_memory, sizeof(struct site_index)) : NULL;
}

void sites_open(void)
{
    open_index();
}

uint32_t site_intern(const struct site_parts *parts, bool is_made_up)
{
    struct site_index *index = open_index();
    uint64_t hash = hash_text(hash_text(hash_text(parts->line, parts->name), parts->function), parts->file);
    uint32_t added = 0;
    for (uint32_t step = 0; index && step < LONGEST_SEARCH; step++) {
        _Atomic uint32_t *bucket = &index->by_content[(hash + step) % BUCKET_COUNT];
        uint32_t number = *bucket;
        if (!number) {
            added = added ? added : add_site(parts, is_made_up ? TABLE_SIZE / 2 : TABLE_SIZE);
            if (!added || atomic_compare_exchange_strong(bucket, &number, added))
                return added;
        }
        if (site_is(site_at(number), parts))
            return number;
    }
    return 0;
}

uint32_t site_find(const char *name, const char *function, const char *file, uint32_t line, uint32_t color)
{
    struct site_index *index = open_index();
    if (!index)
        return 0;
    uint64_t hash = mix(line, (uintptr_t)name + 3 * (uintptr_t)function + 5 * (uintptr_t)file);
    _Atomic uint32_t *guess = &index->by_pointers[(uint32_t)hash >> (32 - RECENT_BITS)];
    uint32_t number = atomic_load_explicit(guess, memory_order_acquire);
    // Another library may have been loaded at the same address, so the texts are compared too.
    const struct shared_site *site = site_at(number);
    if (LIKELY(number && site->line == line && site->color == color &&
               (name ? strcmp(site->texts, name) == 0 : site->name_size == 1) &&
               (function ? strcmp(site->texts + site->name_size, function) == 0 : site->function_size == 1) &&
               (!file || strcmp(site->texts + site->name_size + site->function_size, file) == 0)))
        return number;
    struct site_parts parts = {site_text_of(name), site_text_of(function), site_text_of(file), line, color};
    number = site_intern(&parts, false);
    atomic_store_explicit(guess, number, memory_order_release);
    return number;
}

bool site_wants_stack(uint32_t number)
{
    const struct shared_header *header = process_wiped.header;
    if (!number || !process_wiped.sites)
        return false;
    const struct shared_site *site = site_at(number);
    const char *name = site->name_size > 1 ? site->texts : site->texts + site->name_size;
    const char *next = header->stack_names, *end = next + sizeof header->stack_names;
    for (; next < end && *next; next++) {
        const char *rest = name;
        while (end - next > 1 && *rest && *next == *rest && *next != '\n' &&
               !(*next == '*' && next[1] == '\n'))
            next++, rest++;
        if (end - next < 2)
            return false;
        if (*next == '*' ? next[1] == '\n' : *next == '\n' && !*rest)
            return true;
        while (next < end && *next && *next != '\n')
            next++;
    }
    return false;
}
