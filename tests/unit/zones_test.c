#include "ingest/assembler.h"
#include "ingest/captured_stack.h"
#include "ingest/ingest_zones.h"
#include "ingest/jit.h"
#include "profile/builder.h"
#include "profile/file_zones.h"
#include "profile/zone_block.h"
#include "profile/zone_copier.h"
#include "profile/zone_nester.h"
#include "query/lengths.h"

#include <setjmp.h>

#include <cmocka.h>

enum { SITES = 100, STEPS = 120000, STEPS_PER_FLUSH = 25000, DEEPEST = 40 };

struct plain_zone {
    int64_t start, end;
    uint32_t depth, line, flags;
};

typedef VECTOR(struct plain_zone) plain_vector;

// A recorder in small: its blocks go to a file and to a profile.
struct rig {
    struct profile *profile;
    struct zone_nester *nester;
    struct file_writer *writer;
    byte_buffer file;
    uint64_t random;
};

static struct rig start_rig(void)
{
    struct profile *profile = profile_create("wick");
    profile->has_times = true;
    profile_add_thread(profile,
                       (struct thread){7, profile_add_process(profile, (struct process){.pid = 7}), 0});
    for (uint32_t line = 1; line <= SITES; line++)
        profile_add_zone_site(profile, (struct zone_site){profile_add_text(profile, "zone"), .line = line});
    return (struct rig){profile, zone_nester_create(), file_writer_create(profile), .random = 1};
}

static void free_rig(struct rig *rig)
{
    zone_nester_destroy(rig->nester);
    file_writer_destroy(rig->writer);
    profile_destroy(rig->profile);
    buffer_free(&rig->file);
}

static uint32_t next_random(struct rig *rig)
{
    return hash_u64(rig->random++);
}

static struct zone_lane *lane_of(struct rig *rig, enum zone_track_kind kind)
{
    return zone_nester_lane(rig->nester, 1, (struct zone_place){kind, 1, 0});
}

static void flush(struct rig *rig, int64_t now)
{
    CLEANUP(zone_parcel_free) struct zone_parcel parcel = {0};
    zone_nester_flush(rig->nester);
    zone_nester_take(rig->nester, &parcel);
    VECTOR_EACH (track, &parcel.tracks)
        assert_int_equal(profile_add_zone_track(rig->profile, track->place), track->number);
    rig->profile->duration = now;
    file_writer_add_zones(rig->writer, parcel.blocks.items, parcel.blocks.count, &rig->file);
    VECTOR_EACH (block, &parcel.blocks)
        profile_add_zone_block(rig->profile, zone_block_copy(*block));
}

// Also checks each block's summaries against its zones.
static plain_vector unpack_all(const struct profile *profile)
{
    plain_vector all = {0};
    AUTO_ZONE_READER struct zone_reader reader = {0};
    VECTOR_EACH (track, &profile->zones->tracks)
        VECTOR_EACH (entry, &track->blocks) {
            const struct zone_block *block = *entry;
            zone_reader_read(&reader, block);
            assert_int_equal(reader.zones.count, block->count);
            int64_t time = 0, longest = 0, summed_time = 0, summed_longest = 0;
            VECTOR_EACH (zone, &reader.zones) {
                VECTOR_PUSH(&all, {zone->start, zone->end, zone->depth,
                                   profile->zones->sites.items[zone->kind->site].line, zone->kind->flags});
                time += zone->end - zone->start;
                longest = MAX(longest, zone->end - zone->start);
            }
            for (uint32_t i = 0; i < block->level_count; i++) {
                summed_time += block->levels[i].time;
                summed_longest = MAX(summed_longest, block->levels[i].longest_time);
            }
            assert_int_equal(summed_time, time);
            assert_int_equal(summed_longest, longest);
        }
    return all;
}

static void expect_zones(const struct profile *profile, const struct plain_zone *expected, size_t count)
{
    plain_vector all = unpack_all(profile);
    assert_int_equal(all.count, count);
    for (size_t i = 0; i < count; i++)
        assert_memory_equal(&all.items[i], &expected[i],
                            offsetof(struct plain_zone, flags) + sizeof(uint32_t));
    VECTOR_FREE(&all);
}

static struct profile *read_file(const uint8_t *bytes, size_t size)
{
    struct profile *profile;
    assert_null(file_read((struct bytes){bytes, size}, &profile));
    return profile;
}

// What a killed recorder would leave now is all that has ended, and then all that is open.
static void expect_if_killed(struct rig *rig, plain_vector *ended, const plain_vector *open)
{
    AUTO_PROFILE struct profile *read = read_file(rig->file.items, rig->file.count);
    size_t count = ended->count;
    for (size_t depth = open->count; depth--;)
        VECTOR_PUSH(ended, {open->items[depth].start, read->duration, (uint32_t)depth,
                            open->items[depth].line, ZONE_UNFINISHED});
    expect_zones(read, ended->items, ended->count);
    // So does a profile that is finished again and again as it grows, as the viewer's is.
    rig->profile->duration = read->duration;
    profile_finish(rig->profile);
    expect_zones(rig->profile, ended->items, ended->count);
    assert_int_equal(zones_total(rig->profile).unfinished, open->count);
    ended->count = count;
}

static plain_vector play(struct rig *rig, bool checks_each_flush)
{
    plain_vector ended = {0}, open = {0};
    struct zone_lane *lane = lane_of(rig, ZONE_TRACK_THREAD);
    int64_t time = 0;
    for (int step = 1; step <= STEPS; step++) {
        time += next_random(rig) >> (8 + next_random(rig) % 24);
        if (next_random(rig) % DEEPEST >= open.count) {
            VECTOR_PUSH(&open, {time, 0, (uint32_t)open.count, 1 + next_random(rig) % SITES, 0});
            zone_begin(lane, time, VECTOR_LAST(&open).line);
        } else {
            struct plain_zone zone = open.items[--open.count];
            zone.end = time;
            VECTOR_PUSH(&ended, zone);
            zone_end(lane, time, step % 2 ? zone.line : 0);
        }
        if (step % STEPS_PER_FLUSH && step < STEPS)
            continue;
        flush(rig, time);
        if (checks_each_flush)
            expect_if_killed(rig, &ended, &open);
    }
    VECTOR_FREE(&open);
    return ended;
}

static void zones_come_back_as_given_wherever_the_file_ends(void **state)
{
    CLEANUP(free_rig) struct rig rig = start_rig();
    plain_vector ended = play(&rig, true);
    assert_true(ended.count > 4 * (size_t)ZONE_BLOCK_ZONES);
    VECTOR_FREE(&ended);
}

static void damage_costs_only_its_chunk(void **state)
{
    CLEANUP(free_rig) struct rig rig = start_rig();
    plain_vector ended = play(&rig, false);
    rig.file.items[rig.file.count / 2] ^= 1;
    AUTO_PROFILE struct profile *read = read_file(rig.file.items, rig.file.count);
    plain_vector all = unpack_all(read);
    size_t found = 0;
    VECTOR_EACH (zone, &ended)
        found +=
            found < all.count && zone->start == all.items[found].start && zone->end == all.items[found].end;
    assert_in_range(ended.count - found, 1, STEPS_PER_FLUSH / 2 + DEEPEST);
    assert_int_equal(all.count - found, zones_total(read).unfinished);
    assert_non_null(strstr(profile_text(read, read->notes.items[0]), "is damaged"));
    VECTOR_FREE(&all);
    VECTOR_FREE(&ended);
}

static void a_copied_stretch_has_the_parts_that_lie_in_it(void **state)
{
    CLEANUP(free_rig) struct rig rig = start_rig();
    plain_vector ended = play(&rig, false), expected = {0};
    size_t size = rig.profile->zones->size;
    zones_forget_oldest(rig.profile, size / 2);
    assert_in_range(rig.profile->zones->size, size / 4, size / 2);
    int64_t from = rig.profile->zones->forgotten_until, to = (from + rig.profile->duration) / 2,
            shift = from / 2;
    VECTOR_EACH (zone, &ended)
        if (zone->end >= from && zone->start <= to)
            VECTOR_PUSH(&expected,
                        {MAX(zone->start, from) - shift, MIN(zone->end, to) - shift, zone->depth, zone->line,
                         (zone->start < from ? ZONE_CUT : 0) | (zone->end > to ? ZONE_UNFINISHED : 0)});
    CLEANUP(copier_free) struct copier copier = copier_start(rig.profile);
    AUTO_PROFILE struct profile *copy = copier.to;
    copier_copy_zones(&copier, shift, to, shift);
    expect_zones(copy, expected.items, expected.count);
    VECTOR_FREE(&ended);
    VECTOR_FREE(&expected);
}

static void gather_note(void *notes, const char *text)
{
    buffer_format(notes, "%.*s|", (int)strcspn(text, "."), text);
}

static void expect_notes(const struct rig *rig, const char *expected)
{
    CLEANUP(buffer_free) byte_buffer notes = {0};
    zone_nester_explain(rig->nester, gather_note, &notes);
    VECTOR_PUSH(&notes, 0);
    assert_string_equal((char *)notes.items, expected);
}

static void zones_that_do_not_pair_up_are_marked_and_counted(void **state)
{
    CLEANUP(free_rig) struct rig rig = start_rig();
    struct zone_lane *lane = lane_of(&rig, ZONE_TRACK_THREAD);
    zone_end(lane, 5, 9);
    zone_begin(lane, 10, 1);
    zone_begin(lane, 20, 2);
    zone_end(lane, 30, 1);
    zone_end(lane, 40, 2);
    zone_begin(lane, 35, 3); // a clock that steps back
    zone_lane_break(lane);
    zone_begin(lane, 50, 4);
    zone_nester_end_thread(rig.nester, 1, 1, 60);
    flush(&rig, 100);
    const struct plain_zone expected[] = {{20, 30, 1, 2, ZONE_MISNESTED},
                                          {10, 30, 0, 1, 0},
                                          {40, 40, 0, 3, ZONE_UNFINISHED},
                                          {50, 60, 0, 4, ZONE_UNFINISHED}};
    expect_zones(rig.profile, expected, COUNT_OF(expected));
    expect_notes(&rig, "Ends of zones that were not open: 2|Misnested zones: 1|Unfinished zones: 2|");
}

static void mark(struct zone_lane *lane, int step, int64_t time, uint32_t key)
{
    zone_mark(lane, &(struct zone_mark){step, time, key, .kind.site = key});
}

static void tasks_pair_up_by_time_and_never_share_a_row(void **state)
{
    CLEANUP(free_rig) struct rig rig = start_rig();
    struct zone_lane *lane = lane_of(&rig, ZONE_TRACK_PROCESS);
    // One thread's ends, and only then another's begins.
    mark(lane, ZONE_MARK_END, 30, 1);
    mark(lane, ZONE_MARK_END, 50, 2);
    mark(lane, ZONE_MARK_END, 60, 1);
    mark(lane, ZONE_MARK_BEGIN, 10, 1);
    mark(lane, ZONE_MARK_BEGIN, 20, 2);
    mark(lane, ZONE_MARK_BEGIN, 40, 1);
    zone_nester_settle(rig.nester, 100);
    // One that is told of long after it happened.
    mark(lane, ZONE_MARK_BEGIN, 15, 3);
    mark(lane, ZONE_MARK_END, 45, 3);
    zone_nester_settle(rig.nester, 200);
    flush(&rig, 200);
    const struct plain_zone expected[] = {
        {10, 30, 0, 1, 0}, {20, 50, 1, 2, 0}, {40, 60, 0, 1, 0}, {15, 45, 2, 3, 0}};
    expect_zones(rig.profile, expected, COUNT_OF(expected));
    expect_notes(&rig, "");
}

static void the_limits_keep_the_rest_whole(void **state)
{
    CLEANUP(free_rig) struct rig rig = start_rig();
    struct zone_lane *lane = lane_of(&rig, ZONE_TRACK_THREAD);
    AUTO_FREE uint8_t *huge = memset(memory_zeroed(MIB, 1), 'x', MIB);
    for (int64_t depth = 0; depth < ZONE_MAX_DEPTH + 5; depth++) {
        zone_begin(lane, depth, 1);
        if (!depth)
            zone_describe(lane, &(struct zone_details){{huge, MIB}, {huge, MIB}, UINT64_MAX, 0xabcdef, true});
    }
    flush(&rig, SECOND);
    for (int64_t depth = ZONE_MAX_DEPTH + 5; depth--;)
        zone_end(lane, 2 * SECOND - depth, 1);
    flush(&rig, 2 * SECOND);
    expect_notes(&rig, "Zones left out because too many were open at once: 5|"
                       "Names and texts of zones that were cut short: 2|");

    AUTO_PROFILE struct profile *read = read_file(rig.file.items, rig.file.count);
    plain_vector all = unpack_all(read);
    assert_int_equal(all.count, ZONE_MAX_DEPTH);
    VECTOR_EACH (zone, &all)
        assert_true(zone->start == zone->depth && zone->end == 2 * SECOND - zone->depth);
    AUTO_ZONE_READER struct zone_reader reader = {0};
    zone_reader_read(&reader, VECTOR_LAST(&read->zones->tracks.items[1].blocks));
    struct zone_details details = zone_reader_details(&reader, &VECTOR_LAST(&reader.zones));
    assert_true(details.name.size == ZONE_MAX_NAME_SIZE && details.text.size == ZONE_MAX_TEXT_SIZE);
    assert_true(details.value == UINT64_MAX && details.colour == 0xabcdef);
    VECTOR_FREE(&all);
}

static void any_number_of_fibres_may_come_and_go(void **state)
{
    enum { FIBRES = 70000 };
    CLEANUP(free_rig) struct rig rig = start_rig();
    struct zone_lane *resting = lane_of(&rig, ZONE_TRACK_FIBRE);
    zone_begin(resting, 0, 1);
    for (uint32_t fibre = 1; fibre <= FIBRES; fibre++) {
        struct zone_lane *lane =
            zone_nester_lane(rig.nester, 1, (struct zone_place){ZONE_TRACK_FIBRE, 1, fibre});
        if (zone_nester_is_crowded(rig.nester)) {
            zone_lane_keep(lane);
            zone_nester_end_idle_fibres(rig.nester);
        }
        zone_begin(lane, fibre, 1);
        zone_end(lane, fibre + 1, 1);
    }
    zone_end(resting, SECOND, 1);
    u32_vector tracks = {0};
    zone_nester_finish(rig.nester, SECOND);
    zone_nester_deliver(rig.nester, rig.profile, &tracks);
    VECTOR_FREE(&tracks);
    assert_int_equal(zones_total(rig.profile).count, FIBRES + 1);
    expect_notes(&rig, "");
}

static void zones_that_compress_to_nothing_still_open(void **state)
{
    enum { COUNT = 1000000 };
    CLEANUP(free_rig) struct rig rig = start_rig();
    struct zone_lane *lane = lane_of(&rig, ZONE_TRACK_THREAD);
    for (int i = 0; i < COUNT; i++) {
        zone_begin(lane, 0, 1);
        zone_end(lane, 0, 1);
    }
    flush(&rig, 1);
    AUTO_PROFILE struct profile *read = read_file(rig.file.items, rig.file.count);
    assert_int_equal(zones_total(read).count, COUNT);
}

static void quantiles_are_exact_or_within_their_bound(void **state)
{
    enum { COUNT = 10000, STEP = 7919 };
    for (size_t limit = COUNT / 2; limit <= COUNT; limit *= 2) {
        CLEANUP(lengths_free) struct lengths lengths = {0};
        for (int64_t i = 0; i < COUNT; i++) {
            int64_t rank = i * STEP % COUNT + 1;
            lengths_add(&lengths, rank * rank * rank, limit);
        }
        assert_int_equal(lengths.is_binned, limit < COUNT);
        for (int64_t rank = 1; rank <= COUNT; rank += 99) {
            double truth = (double)(rank * rank * rank),
                   slack = lengths.is_binned ? truth * LENGTH_BIN_ERROR : 0;
            double found = (double)lengths_quantile(&lengths, (double)rank / COUNT);
            assert_true(found >= truth - slack && found <= truth + slack);
        }
    }
}

static void a_stack_in_generated_code_has_the_names_of_its_time(void **state)
{
    (void)state;
    enum { PID = 5000001 }; // past the highest that the kernel gives
    static const char *const names[] = {"earlier", "later"};
    struct ingest *ingest = ingest_create(UNWIND_HOST_CPU, MILLISECOND);
    struct event_origin origin = {SECOND, PID, PID, 0};
    ingest_exec(ingest, origin, "program");
    ingest_map(ingest, origin, &(struct process_mapping){.start = 0x1000, .end = 0x2000, .path = "[code]"});
    struct task_thread *thread = ingest_thread_of(ingest, origin);
    struct jit_process *jit = ingest_jit_process(ingest, thread->process);
    struct captured_stack stack = {0};
    captured_stack_change(&stack, &(struct captured_change){0, 1, &(uint64_t){0x1800}, UNWIND_WHOLE});
    uint32_t numbers[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        origin.time += SECOND;
        jit_announce(jit, &(struct jit_code){0x1000, 0x1000, origin.time, .name = names[i]});
        numbers[i] = ingest_zone_stack(ingest, thread, &stack, origin.time + 1);
    }

    struct batch batch = {0};
    ingest_swap_batch(ingest, &batch);
    struct profile *profile = profile_create("test");
    struct assembler assembler = {.profile = profile};
    assembler_add(&assembler, &batch);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        frame_id frame = profile->stacks.items[assembler.zones.stack_ids.items[numbers[i]]].frame;
        function_id function = profile->sites.items[profile->frames.items[frame].site].function;
        assert_string_equal(profile_text(profile, profile->functions.items[function].name), names[i]);
    }
    assembler_free(&assembler);
    profile_destroy(profile);
    batch_free(&batch);
    captured_stack_free(&stack);
    jit_process_release(jit);
    ingest_destroy(ingest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zones_come_back_as_given_wherever_the_file_ends),
        cmocka_unit_test(damage_costs_only_its_chunk),
        cmocka_unit_test(a_copied_stretch_has_the_parts_that_lie_in_it),
        cmocka_unit_test(zones_that_do_not_pair_up_are_marked_and_counted),
        cmocka_unit_test(tasks_pair_up_by_time_and_never_share_a_row),
        cmocka_unit_test(the_limits_keep_the_rest_whole),
        cmocka_unit_test(any_number_of_fibres_may_come_and_go),
        cmocka_unit_test(zones_that_compress_to_nothing_still_open),
        cmocka_unit_test(quantiles_are_exact_or_within_their_bound),
        cmocka_unit_test(a_stack_in_generated_code_has_the_names_of_its_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
