// The joiner against a simulated thread, whose true caller at every moment is known and whose clock is ours.
#include "ingest/joiner.h"

#include <setjmp.h>

#include <cmocka.h>

#define PERIOD (SECOND / 999)
#define RUN_TIME (4 * SECOND)

// The code has no tables and keeps frame pointers, but for the first frame, which ends the thread.
enum {
    CODE = 0x1000,
    FIRST = 0x1010,
    CALLER_A = 0x1100,
    CALLER_B = 0x1200,
    MIDDLE = 0x1300,
    CODE_END = 0x2000
};
enum { STACK = 0x100000, DEPTH = 40, COPIED_FRAMES = 10, FRAME_SIZE = 16 };

struct rhythm {
    int64_t turn_a, turn_b;
    int64_t lag; // of every tenth reading
};

static struct rhythm rhythm;
static int64_t now;

static const struct cfi_section *find_no_frame(struct unwind_module *module, uint64_t offset,
                                               struct cfi_range *range)
{
    *range = (struct cfi_range){0, UINT64_MAX, 0};
    return NULL;
}

static struct bytes code_at(struct unwind_module *module, uint64_t offset)
{
    static const uint8_t code[] = {0xff, 0xd0, 0xb0, 0x3c, 0x0f, 0x05, 0xf4}; // call *%rax, then exit
    uint64_t at = offset - (FIRST - 2);
    return at < sizeof code ? (struct bytes){code + at, sizeof code - at} : (struct bytes){0};
}

static const struct unwind_module_methods methods = {.find_frame = find_no_frame, .code_at = code_at};
static struct unwind_module start_up = {&methods, 1, 0};
static struct unwind_module generated = {NULL, 2, 0};
static const struct unwind_mapping mappings[] = {{CODE, CALLER_A - 16, 0, &start_up},
                                                 {CALLER_A - 16, CODE_END, 0, &generated}};

static uint64_t caller_at(int64_t time)
{
    return time % (rhythm.turn_a + rhythm.turn_b) < rhythm.turn_a ? CALLER_A : CALLER_B;
}

static size_t read_stack(uint32_t tid, uint64_t address, void *into, size_t size, int64_t *began,
                         int64_t *ended)
{
    uint64_t stack[DEPTH][2];
    for (size_t i = 0; i < DEPTH; i++) {
        stack[i][0] = STACK + (i + 1) * FRAME_SIZE;
        stack[i][1] = i == DEPTH - 1 ? FIRST : i == DEPTH - 2 ? caller_at(now) : MIDDLE;
    }
    *began = now;
    *ended = now + 1;
    assert_int_equal(address, STACK);
    memcpy(into, stack, MIN(size, sizeof stack));
    return MIN(size, sizeof stack);
}

// The kernel's copy holds the innermost frames, which are the same under either caller.
static void add_sample(struct joiner *joiner, const struct join_context *context, int64_t time)
{
    const uint64_t cut_sp = STACK + COPIED_FRAMES * FRAME_SIZE;
    struct unwind_frame leaf = {MIDDLE, STACK, MIDDLE, &generated};
    struct stack_walk walk = {
        UNWIND_NEEDS_MEMORY, {&leaf, 1}, {MIDDLE, cut_sp, cut_sp, true, false, false}, cut_sp};
    joiner_add_cut(joiner, context, (struct sample){.time = time}, &walk);
}

struct outcome {
    double whole, wrong;
};

static struct outcome simulate(struct rhythm chosen)
{
    rhythm = chosen;
    struct stack_walker walker;
    stack_walker_init(&walker, &unwind_x86_64);
    const struct join_context context = {.walker = &walker,
                                         .space = {.mappings = mappings, .count = COUNT_OF(mappings)},
                                         .period = PERIOD,
                                         .read = read_stack};
    struct joiner joiner = {0};
    double samples = 0, whole = 0, wrong = 0;
    int64_t tick = now = SECOND;
    for (uint64_t pass = 0; now < SECOND + RUN_TIME; pass++) {
        for (; tick <= now; tick += PERIOD)
            add_sample(&joiner, &context, tick);
        joiner_read(&joiner, &context, now);
        int64_t wake = joiner_next_reading(&joiner, PERIOD, now, hash_u64(pass));
        now = MIN(wake, now + 2 * PERIOD) + 5 * MICROSECOND + hash_u64(~pass) % (30 * MICROSECOND);
        now += pass % 10 ? 0 : rhythm.lag;
        for (const struct cut_sample *cut;
             (cut = joiner_take(&joiner, now < SECOND + RUN_TIME ? now : INT64_MAX));) {
            samples++;
            if (cut->sample.quality != QUALITY_JOINED)
                continue;
            whole++;
            assert_int_equal(cut->outer.length, DEPTH - COPIED_FRAMES + 1);
            wrong += cut->outer.lineage->frames.items[1].pc != caller_at(cut->sample.time);
        }
    }
    joiner_free(&joiner);
    stack_walker_free(&walker);
    assert_true(samples > 3900);
    return (struct outcome){whole / samples, wrong / samples};
}

static void steady_callers_are_joined(void **state)
{
    assert_true(simulate((struct rhythm){100 * SECOND, 1, 0}).whole > 0.999);
    assert_true(simulate((struct rhythm){100 * SECOND, 1, 20 * MILLISECOND}).whole > 0.99);
    assert_true(simulate((struct rhythm){20 * MILLISECOND, 20 * MILLISECOND, 0}).whole > 0.9);
}

static void no_pace_gives_wrong_callers(void **state)
{
    static const int64_t turns[] = {7 * MICROSECOND, 40 * MICROSECOND, PERIOD / 4,
                                    PERIOD / 2,      PERIOD,           2 * PERIOD,
                                    5 * MILLISECOND, 20 * MILLISECOND, 300 * MILLISECOND};
    for (size_t a = 0; a < COUNT_OF(turns); a++)
        for (size_t b = 0; b < COUNT_OF(turns); b++)
            for (int64_t lag = 0; lag <= 8 * MILLISECOND; lag += 4 * MILLISECOND) {
                double wrong = simulate((struct rhythm){turns[a], turns[b], lag}).wrong;
                // A reader that is away for most of the time can miss a rare caller altogether.
                if (wrong > (lag ? 0.002 : 0.001))
                    fail_msg("%g%% wrong at %g and %g µs with a lag of %g ms", 100 * wrong,
                             (double)turns[a] / 1e3, (double)turns[b] / 1e3, (double)lag / 1e6);
            }
}

static void a_copy_in_pieces_is_walked_up_to_a_hole_that_matters(void **state)
{
    uint8_t stack[DEPTH * FRAME_SIZE];
    rhythm = (struct rhythm){SECOND, SECOND, 0};
    read_stack(0, STACK, stack, sizeof stack, &(int64_t){0}, &(int64_t){0});
    struct stack_walker walker;
    stack_walker_init(&walker, &unwind_x86_64);
    for (size_t hole = 0; hole <= FRAME_SIZE; hole += FRAME_SIZE) {
        size_t inner = COPIED_FRAMES * FRAME_SIZE, outer = inner + hole;
        struct unwind_memory pieces[] = {{STACK, {stack, inner}, &pieces[1]},
                                         {CODE, {stack, sizeof stack}, &pieces[2]},
                                         {STACK + outer, {stack + outer, sizeof stack - outer}, &pieces[0]}};
        struct stack_walk walk =
            stack_walker_walk(&walker, (struct unwind_space){mappings, COUNT_OF(mappings), NULL}, pieces[1],
                              (struct unwind_state){MIDDLE, STACK, STACK, false, false, false}, NULL);
        assert_int_equal(walk.end == UNWIND_WHOLE, !hole);
        assert_int_equal(walk.frames.count, 1 + (hole ? COPIED_FRAMES : DEPTH));
    }
    stack_walker_free(&walker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(steady_callers_are_joined),
                                       cmocka_unit_test(a_copy_in_pieces_is_walked_up_to_a_hole_that_matters),
                                       cmocka_unit_test(no_pace_gives_wrong_callers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
