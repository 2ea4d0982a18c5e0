#include "ingest/ingest_zones.h"

#include "ingest/captured_stack.h"
#include "ingest/ingest_state.h"
#include "os/clock.h"

// With the waits for a batch and for the writer, a zone is in the file within a second. It is also well
// within the time that a thread's number stays good.
#define FLUSH_INTERVAL (300 * MILLISECOND)
#define LONGEST_BACKLOG (16 * MIB)
#define MOST_SITE_BYTES (8 * MIB)
#define MOST_STACK_BYTES (16 * MIB)

enum { RECENT_STACK_BITS = 12 };

struct numbered_key {
    uint32_t offset, size, number;
};

// Gives equal runs of bytes one number.
struct numbered_keys {
    byte_buffer bytes;
    VECTOR(struct numbered_key) keys;
    struct index index;
    uint32_t highest;
};

struct zone_intake {
    struct zone_nester *nester;
    struct numbered_keys sites, stacks;
    uint64_t retirements; // the ingest's, when the stacks were last forgotten
    uint32_t surplus_site;
    byte_buffer key; // being put together
    int64_t flush_time;
    struct recent_stack {
        uint64_t key;
        uint32_t number;
    } recent_stacks[1 << RECENT_STACK_BITS];
};

// Returns 0 if it has none.
static uint32_t find_number(const struct numbered_keys *set, struct bytes key)
{
    uint32_t hash = hash_bytes(key.data, key.size);
    INDEX_PROBE (slot, &set->index, hash) {
        const struct numbered_key *known = &set->keys.items[slot->id - 1];
        if (known->size == key.size && memcmp(set->bytes.items + known->offset, key.data, key.size) == 0)
            return known->number;
    }
    return 0;
}

static uint32_t add_number(struct numbered_keys *set, struct bytes key)
{
    VECTOR_PUSH(&set->keys, {(uint32_t)set->bytes.count, (uint32_t)key.size, ++set->highest});
    buffer_append(&set->bytes, key.data, key.size);
    index_add(&set->index, hash_bytes(key.data, key.size), (uint32_t)set->keys.count);
    return set->highest;
}

// The numbers that were given stay taken.
static void forget_keys(struct numbered_keys *set)
{
    buffer_free(&set->bytes);
    VECTOR_FREE(&set->keys);
    index_free(&set->index);
}

static struct zone_intake *intake_of(struct ingest *ingest)
{
    if (!ingest->zones) {
        ingest->zones = NEW(struct zone_intake);
        ingest->zones->nester = zone_nester_create();
    }
    return ingest->zones;
}

struct zone_nester *ingest_zones(struct ingest *ingest)
{
    return intake_of(ingest)->nester;
}

// Returns its offset.
static uint32_t append_name(byte_buffer *key, struct bytes text)
{
    uint32_t offset = (uint32_t)key->count;
    if (text.size)
        buffer_append(key, text.data, strnlen((const char *)text.data, MIN(text.size, ZONE_MAX_NAME_SIZE)));
    VECTOR_PUSH(key, 0);
    return offset;
}

static uint32_t surplus_site(struct ingest *ingest)
{
    struct zone_intake *intake = ingest->zones;
    if (intake->surplus_site)
        return intake->surplus_site;
    ingest_note(ingest, "The program declared too many different zones, so the later ones are all named "
                        "[too many sites]. Give a zone its changing name while it runs, and not where it is "
                        "declared.");
    uint32_t name = batch_add_text(&ingest->batch, "[too many sites]");
    uint32_t nothing = batch_add_text(&ingest->batch, "");
    VECTOR_PUSH(&ingest->batch.zones.sites, {.name = name, .function = nothing, .file = nothing});
    return intake->surplus_site = ++intake->sites.highest;
}

uint32_t ingest_zone_site(struct ingest *ingest, const struct raw_zone_site *raw)
{
    struct zone_intake *intake = intake_of(ingest);
    byte_buffer *key = &intake->key;
    struct zone_site site = {.line = raw->line, .colour = raw->colour & 0xffffff};
    key->count = 0;
    site.name = append_name(key, raw->name);
    site.function = append_name(key, raw->function);
    site.file = append_name(key, raw->file);
    size_t text_size = key->count;
    buffer_append(key, &site, sizeof site);
    uint32_t number = find_number(&intake->sites, (struct bytes){key->items, key->count});
    if (number || intake->sites.bytes.count > MOST_SITE_BYTES)
        return number ? number : surplus_site(ingest);

    if (raw->name.size > ZONE_MAX_NAME_SIZE && site.function - site.name > ZONE_MAX_NAME_SIZE)
        ingest_note(ingest, "The names of some zones were cut short, to 4 KiB.");
    uint32_t base = (uint32_t)ingest->batch.texts.count;
    buffer_append(&ingest->batch.texts, key->items, text_size);
    VECTOR_PUSH(&ingest->batch.zones.sites,
                {base + site.name, base + site.function, base + site.file, site.line, site.colour});
    return add_number(&intake->sites, (struct bytes){key->items, key->count});
}

// A place in generated code means the same only while its process's `code_stamp` does.
static struct bytes key_of_stack(byte_buffer *key, const location_vector *locations, uint64_t code_stamp)
{
    bool has_generated = false;
    VECTOR_EACH (location, locations)
        has_generated |= location->module && location->module->jit;
    key->count = 0;
    buffer_append(key, locations->items, locations->count * sizeof *locations->items);
    if (has_generated)
        buffer_append(key, &code_stamp, sizeof code_stamp);
    return (struct bytes){key->items, key->count};
}

static uint32_t number_stack(struct ingest *ingest, const location_vector *locations, uint64_t code_stamp,
                             int64_t time)
{
    struct zone_intake *intake = intake_of(ingest);
    size_t count = locations->count;
    if (!count)
        return 0;
    // Other modules take the places of those that retire.
    if (intake->retirements != ingest->retirements || intake->stacks.bytes.count > MOST_STACK_BYTES)
        forget_keys(&intake->stacks);
    intake->retirements = ingest->retirements;
    struct bytes key = key_of_stack(&intake->key, locations, code_stamp);
    uint32_t number = find_number(&intake->stacks, key);
    if (number)
        return number;
    struct batch *batch = &ingest->batch;
    VECTOR_PUSH(&batch->zones.stacks, {(uint32_t)batch->zone_locations.count, (uint32_t)count, time});
    memcpy(VECTOR_EXTEND(&batch->zone_locations, count), locations->items, count * sizeof *locations->items);
    return add_number(&intake->stacks, key);
}

uint32_t ingest_zone_stack(struct ingest *ingest, struct task_thread *thread, struct captured_stack *stack,
                           int64_t time)
{
    uint64_t key = captured_stack_key(ingest, thread->process, stack);
    struct recent_stack *recent = &intake_of(ingest)->recent_stacks[key >> (64 - RECENT_STACK_BITS)];
    if (key && recent->key == key)
        return recent->number;
    uint64_t code_stamp = thread->process->code_stamp;
    uint8_t quality;
    ingest_place_captured(ingest, thread, stack, time, &quality);
    uint32_t number = number_stack(ingest, &thread->lanes[LANE_CAPTURED].stack, code_stamp, time);
    if (quality == QUALITY_EXACT)
        *recent = (struct recent_stack){key, number};
    return number;
}

bool ingest_zones_are_backed_up(const struct ingest *ingest)
{
    size_t stacks = ingest->batch.zone_locations.count * sizeof(struct location);
    return ingest->zones && zone_nester_backlog(ingest->zones->nester) + stacks > LONGEST_BACKLOG;
}

void ingest_pass_zones(struct ingest *ingest)
{
    struct zone_intake *intake = ingest->zones;
    if (!intake)
        return;
    int64_t now = clock_now();
    if (now >= intake->flush_time) {
        zone_nester_flush(intake->nester);
        intake->flush_time = now + FLUSH_INTERVAL;
    }
    zone_nester_take(intake->nester, &ingest->batch.zones.parcel);
}

static void pass_note(void *ingest, const char *text)
{
    ingest_note(ingest, "%s", text);
}

void ingest_finish_zones(struct ingest *ingest, int64_t time)
{
    if (!ingest->zones)
        return;
    zone_nester_finish(ingest->zones->nester, time);
    zone_nester_explain(ingest->zones->nester, pass_note, ingest);
}

void ingest_free_zones(struct ingest *ingest)
{
    struct zone_intake *intake = ingest->zones;
    if (!intake)
        return;
    zone_nester_destroy(intake->nester);
    forget_keys(&intake->sites);
    forget_keys(&intake->stacks);
    buffer_free(&intake->key);
    free(intake);
}
