#include "ingest/go_stacks.h"

#include "unwind/go_frames.h"

// What a frame pointer points to.
struct frame_record {
    uint64_t outer, return_address;
};

static bool read_record(const struct unwind_memory *memory, uint64_t address, struct frame_record *record)
{
    const struct unwind_memory *first = memory->next ? memory->next : memory, *piece = first;
    do {
        if (piece->bytes.size >= sizeof *record &&
            address - piece->address <= piece->bytes.size - sizeof *record) {
            memcpy(record, piece->bytes.data + (address - piece->address), sizeof *record);
            return true;
        }
        piece = piece->next;
    } while (piece && piece != first);
    return false;
}

// Goes the kernel's way through the copy. Returns the position in the chain of the record at `wanted`, or its
// end if the kernel did not come by there: C code may use the register for something else.
static size_t find_in_chain(const struct unwind_memory *memory, const struct raw_sample *raw, uint64_t fp,
                            uint64_t wanted)
{
    size_t at = 0;
    for (struct frame_record record; at < raw->return_count && fp != wanted; at++, fp = record.outer)
        if (!read_record(memory, fp, &record) || record.return_address != raw->returns[at])
            return raw->return_count;
    return at;
}

static bool has_next_record(struct stack_walker *walker, const struct unwind_frame *frame, bool made_call)
{
    struct unwind_walk walk = {.cpu = walker->cpu, .cache = walker->cache};
    struct unwind_rule rule = unwind_rule_at(&walk, frame->module, frame->offset, made_call);
    return made_call && rule.kind == RULE_FROM_SP && rule.frame_pointer_slot == -1;
}

static void keep_frames(struct stack_walker *walker, struct frames frames)
{
    memcpy(VECTOR_EXTEND(&walker->longer, frames.count), frames.items, frames.count * sizeof *frames.items);
}

// Go keeps frame pointers, which the kernel followed from one stack to the other when it took the sample. The
// walker takes each step itself, with the one record as its memory.
static void follow_chain(struct stack_walker *walker, struct unwind_space space, struct unwind_memory memory,
                         const struct raw_sample *raw, struct stack_walk *walk)
{
    size_t at =
        find_in_chain(&memory, raw, raw->registers[walker->cpu->frame_pointer], walk->missing_address);
    for (bool may_go_on = true; may_go_on && at < raw->return_count; at++) {
        struct frame_record record = {0, raw->returns[at]};
        struct unwind_memory piece = {walk->missing_address, {(const uint8_t *)&record, sizeof record}, NULL};
        struct stack_walk next = stack_walker_walk(walker, space, piece, walk->last, NULL);
        if (next.frames.count < 2 || (next.end != UNWIND_WHOLE && next.end != UNWIND_NEEDS_MEMORY))
            break;
        walker->longer.count--;
        keep_frames(walker, next.frames);
        *walk = next;
        may_go_on = next.end != UNWIND_WHOLE &&
                    has_next_record(walker, &VECTOR_LAST(&walker->longer), next.last.made_call);
    }
}

// C that calls back into Go has its frames on the thread's stack. The goroutine's goes on as if they were not
// there, with a frame of the runtime's own making in their place.
static void pass_over_c(struct stack_walker *walker, struct unwind_space space, struct unwind_memory memory,
                        size_t callback, struct unwind_module *gap, struct stack_walk *walk)
{
    uint64_t frame =
        go_frame_end(&walker->longer.items[callback], go_frame_end(&walker->longer.items[callback - 1],
                                                                   walker->longer.items[callback - 1].sp));
    struct frame_record record;
    if (!read_record(&memory, frame - sizeof record, &record))
        return;
    struct stack_walk rest = stack_walker_walk(
        walker, space, memory, (struct unwind_state){.pc = record.return_address, .sp = frame}, NULL);
    if (rest.end != UNWIND_WHOLE)
        return;
    bool has_all_of_c = go_frame_is(&VECTOR_LAST(&walker->longer), "asmcgocall");
    if (!has_all_of_c)
        VECTOR_PUSH(&walker->longer, {.module = gap});
    keep_frames(walker, (struct frames){rest.frames.items + 1, rest.frames.count - 1});
    walk->end = has_all_of_c && rest.frames.count > 1 ? UNWIND_WHOLE : UNWIND_OTHER_STACK;
}

// The position of the outermost such frame, or 0. The frames after it are C's, up to any that Go called them
// from.
static size_t find_callback(struct frames frames)
{
    enum { MOST_OF_C = 256 };
    for (size_t at = frames.count - 1; at && frames.count - at < MOST_OF_C; at--) {
        const struct unwind_frame *frame = &frames.items[at];
        if (!go_is_code_of(frame) || go_frame_is(frame, "crosscall2") ||
            (at == frames.count - 1 && go_frame_is(frame, "asmcgocall")))
            continue;
        return go_frame_is(frame, "cgocallback") ? at : 0;
    }
    return 0;
}

void go_stacks_complete(struct stack_walker *walker, struct unwind_space space, struct unwind_memory memory,
                        const struct raw_sample *raw, struct unwind_module *gap, struct stack_walk *walk)
{
    if (walker->cpu->link_register || !walk->frames.count)
        return;
    bool ends_in_go = go_is_code_of(&walk->frames.items[walk->frames.count - 1]);
    if (!ends_in_go && !find_callback(walk->frames))
        return;
    walker->longer.count = 0;
    keep_frames(walker, walk->frames);
    if (ends_in_go && !raw->is_precise)
        follow_chain(walker, space, memory, raw, walk);
    size_t callback = walk->end == UNWIND_WHOLE
                          ? 0
                          : find_callback((struct frames){walker->longer.items, walker->longer.count});
    if (callback)
        pass_over_c(walker, space, memory, callback, gap, walk);
    walk->frames = (struct frames){walker->longer.items, walker->longer.count};
}
