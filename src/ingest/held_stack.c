#include "ingest/held_stack.h"

#include "base/goroutine.h"
#include "base/index.h"
#include "os/process.h"
#include "unwind/go_frames.h"

// A piece starts a little below what is asked for: at the red zone, or at the registers that a frame saved.
enum { BELOW = 128, BELOW_A_JUMP = 512, FIRST_READ = 4096, MOST_PIECES = 4096, RECENT_MAPPINGS = 16 };
#define LARGEST_GAP (64 * KIB) // to read through rather than jump over

// Lengthens the copy, which starts at `address`, and returns by how much.
static size_t extend(byte_buffer *bytes, uint32_t tid, uint64_t address, size_t size)
{
    VECTOR_RESERVE(bytes, bytes->count + size);
    size_t count = process_read(tid, address + bytes->count, bytes->items + bytes->count, size);
    bytes->count += count;
    return count;
}

// While Go's runtime grows a goroutine's stack, only its own records say where that goroutine is.
static bool find_goroutine(const struct stack_walk *walk, uint32_t tid, uint64_t g,
                           struct unwind_state *place)
{
    if (walk->end != UNWIND_OTHER_STACK || !g || !walk->last.made_call ||
        !go_frame_is(&walk->frames.items[walk->frames.count - 1], "morestack"))
        return false;
    uint64_t m = process_read_word(tid, g + GO_THREAD_AT),
             current = process_read_word(tid, m + GO_OLD_CURRENT_G_AT);
    if (process_read_word(tid, current + GO_THREAD_AT) != m)
        current = process_read_word(tid, m + GO_CURRENT_G_AT);
    uint64_t saved = current + GO_SAVED_PLACE_AT;
    *place = (struct unwind_state){process_read_word(tid, saved + sizeof saved),
                                   process_read_word(tid, saved), .made_call = true};
    return m && process_read_word(tid, current + GO_THREAD_AT) == m && place->sp;
}

void held_stack_walk(struct held_stack *stack, struct stack_walker *walker, struct unwind_space space,
                     uint32_t tid, const uint64_t *registers, size_t *reach)
{
    struct unwind_state start = unwind_state_of(walker->cpu, registers);
    const uint64_t first_sp = start.sp;
    uint64_t address = start.sp - BELOW, g = walker->cpu->link_register ? 0 : registers[GO_G_REGISTER];
    byte_buffer *bytes = &stack->bytes;
    bytes->count = stack->frames.count = 0;
    size_t spent = extend(bytes, tid, address, *reach + FIRST_READ);
    if (!spent) { // at the very bottom of its mapping
        address = start.sp;
        spent = extend(bytes, tid, address, FIRST_READ);
    }
    for (size_t pieces = 1;;) {
        struct unwind_memory memory = {address, {bytes->items, bytes->count}, NULL};
        struct stack_walk walk = stack_walker_walk(walker, space, memory, start, registers);
        uint64_t gap = walk.missing_address - (address + bytes->count);
        bool wants_more = walk.end == UNWIND_NEEDS_MEMORY;
        stack->is_over_budget = wants_more && (spent >= HELD_STACK_BUDGET_MB * MIB || pieces == MOST_PIECES);
        wants_more &= !stack->is_over_budget;
        // Rules can refer to any inner frame, so one longer copy is better than two.
        bool is_near = gap + sizeof(uint64_t) < LARGEST_GAP;
        size_t wanted = MIN(gap + MAX(bytes->count, 4 * FIRST_READ), HELD_STACK_BUDGET_MB * MIB - spent);
        size_t added = wants_more && is_near ? extend(bytes, tid, address, wanted) : 0;
        spent += added;
        if (added)
            continue;

        if (pieces == 1)
            *reach = MIN(walk.last.sp - first_sp, bytes->count);
        if (walk.frames.count)
            memcpy(VECTOR_EXTEND(&stack->frames, walk.frames.count), walk.frames.items,
                   walk.frames.count * sizeof *walk.frames.items);
        stack->end = walk.end;
        stack->last = walk.last;
        if (find_goroutine(&walk, tid, g, &start)) {
            bytes->count = g = 0;
            address = start.sp;
            spent += extend(bytes, tid, address, FIRST_READ);
            registers = NULL;
            pieces++;
            continue;
        }
        // The walk goes on past a huge frame, or on the stack that a signal interrupted.
        uint64_t far = walk.missing_address - BELOW_A_JUMP;
        if (!wants_more || far == address)
            return;
        bytes->count = 0;
        address = far;
        spent += extend(bytes, tid, address, FIRST_READ);
        stack->frames.count--;
        if (walk.frames.count > 1)
            registers = NULL;
        start = walk.last;
        pieces++;
    }
}

enum quality held_stack_quality(const struct held_stack *stack)
{
    if (stack->is_over_budget)
        return QUALITY_CUT_OVER_BUDGET;
    // Here that means that the memory is not there at all.
    return stack->end == UNWIND_NEEDS_MEMORY ? QUALITY_BROKEN_BAD_FRAME : ingest_quality_of_end[stack->end];
}

static bool confirm_mapping(struct held_stack *stack, const struct unwind_mapping *mapping, uint32_t tid,
                            bool is_fresh)
{
    uint64_t facts[] = {mapping->start, mapping->end, mapping->bias, mapping->module->id, 0};
    if (!process_mapping_stamp(tid, mapping->start, mapping->end, &facts[COUNT_OF(facts) - 1]))
        return is_fresh;
    uint32_t hash = hash_bytes(facts, sizeof facts);
    uint64_t *slot = &stack->confirmed[hash % COUNT_OF(stack->confirmed)];
    uint64_t entry = facts[COUNT_OF(facts) - 1] ^ (uint64_t)hash << 32 ^ mapping->module->id;
    if (is_fresh)
        *slot = entry;
    return *slot == entry;
}

bool held_stack_confirm(struct held_stack *stack, struct unwind_space space, uint32_t tid, bool is_fresh)
{
    const struct unwind_mapping *recent[RECENT_MAPPINGS] = {0}, *mapping = NULL;
    VECTOR_EACH (frame, &stack->frames) {
        if (mapping && frame->pc - mapping->start - 1 < mapping->end - mapping->start)
            continue;
        mapping = unwind_space_find(space, frame->pc - (frame > stack->frames.items));
        const struct unwind_mapping **place =
            mapping ? &recent[(mapping - space.mappings) % RECENT_MAPPINGS] : NULL;
        if (!place || *place == mapping)
            continue;
        if (!confirm_mapping(stack, mapping, tid, is_fresh))
            return false;
        *place = mapping;
    }
    return true;
}

void held_stack_free(struct held_stack *stack)
{
    VECTOR_FREE(&stack->frames);
    VECTOR_FREE(&stack->bytes);
}
