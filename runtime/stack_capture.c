// Most of a stack is what it was the last time. A walk depends only on its first frame and on the words that
// it reads, so once it meets a frame of the previous stack, it only checks that the words beyond are
// unchanged. That costs a cycle a frame. A stack with any rarer rule is left to the walker's own loop.
#include "stack_capture.h"

#include "own_code.h"
#include "unwind/walker.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WORD = 8, PAGE = 4096, FIRST_ROOM = 256, GROWTH = 8, KNOWN_PAGES = 256, RECENT_CODE = 64 };
enum { RECENT_CODE_SHIFT = 16, RECENT_RULES = 2048, ADDRESS_BITS = 48, SPARE_STACK_SIZE = 128 << 10 };

#define USER_ADDRESS_BITS ((UINT64_C(1) << 55) - 1) // the next tells the kernel's addresses on Arm64

struct step {
    uint64_t pc, sp, fp;
    int32_t fp_slot; // where the callee saved `fp`, from `sp`; 0 if it did not, or if that does not matter
    uint16_t return_slot; // as in the callee's rule; set only with a link register
    bool needs_fp;        // this frame's rule, or that of one further out, starts from this `fp`
};

struct stack_capture {
    struct unwind_cpu cpu;
    size_t room, depth;
    size_t repeatable;   // `depth` if `steps` describe the previous stack, or else 0
    struct step *steps;  // outermost first
    uint64_t *addresses; // the same
    union {              // of the walk in hand, innermost first
        struct step *new_steps;
        struct unwind_frame *frames;
    };
    uint64_t walks;
    struct recent_code {
        const struct own_code *code;
        uint64_t good_until; // the last walk in which it is known to be loaded
    } recent[RECENT_CODE];
    struct recent_rule {
        uint64_t key; // a return address, under its code's id
        struct unwind_rule rule;
    } recent_rules[RECENT_RULES];
    uint64_t known_pages[KNOWN_PAGES]; // that were stack
};

_Static_assert(sizeof(struct step) == sizeof(struct unwind_frame), "they share their room");

static struct unwind_cache rules;

static size_t size_of_room(size_t room)
{
    return room * (2 * sizeof(struct step) + sizeof(uint64_t));
}

struct derivation {
    const struct unwind_gap *gap;
    struct cfi_row *row;
    bool is_derived;
};

__attribute__((visibility("hidden"))) void wick_call_on_stack(void *context, void (*function)(void *),
                                                              void *top);
__asm__(".pushsection .text; .globl wick_call_on_stack; .hidden wick_call_on_stack\n"
        ".type wick_call_on_stack, @function; wick_call_on_stack: .cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp; call *%rsi\n"
        "leave; .cfi_def_cfa %rsp, 8; ret\n"
#else
        "stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
        "mov x29, sp; .cfi_def_cfa_register x29\n"
        "mov sp, x2; blr x1; mov sp, x29\n"
        "ldp x29, x30, [sp], #16; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30; ret\n"
#endif
        ".cfi_endproc; .size wick_call_on_stack, . - wick_call_on_stack; .popsection");

static void derive(void *context)
{
    struct derivation *derivation = context;
    if (derivation->gap->is_described)
        UNWIND_HOST_CPU->correct_row(derivation->gap, derivation->row);
    else
        derivation->is_derived = UNWIND_HOST_CPU->derive_row(derivation->gap, derivation->row);
}

// Tracing code without tables takes more stack than a coroutine or a signal handler may have left. Signals
// wait meanwhile, since their handlers, such as a garbage collector's, expect the thread's own stack.
static bool derive_on_spare_stack(const struct unwind_gap *gap, struct cfi_row *row)
{
    uint8_t *stack = own_memory_map(SPARE_STACK_SIZE);
    if (!stack)
        return false;
    uint64_t all = UINT64_MAX, before;
    struct derivation derivation = {gap, row, false};
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    wick_call_on_stack(&derivation, derive, stack + SPARE_STACK_SIZE);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    own_memory_unmap(stack, SPARE_STACK_SIZE);
    return derivation.is_derived;
}

// Only the code that a signal has interrupted is traced for this.
static void correct_on_spare_stack(const struct unwind_gap *place, struct cfi_row *row)
{
    if (place->made_call)
        UNWIND_HOST_CPU->correct_row(place, row);
    else
        derive_on_spare_stack(place, row);
}

static bool make_room(struct stack_capture *capture, size_t room)
{
    struct step *steps = room <= STACK_CAPTURE_MOST_FRAMES ? own_memory_map(size_of_room(room)) : NULL;
    if (!steps)
        return false;
    if (capture->steps)
        own_memory_unmap(capture->steps, size_of_room(capture->room));
    capture->steps = steps;
    capture->new_steps = steps + room;
    capture->addresses = (uint64_t *)(steps + 2 * room);
    capture->room = room;
    capture->depth = capture->repeatable = 0;
    return true;
}

struct stack_capture *stack_capture_create(void)
{
    struct stack_capture *capture = own_memory_map(sizeof *capture);
    if (!capture)
        return NULL;
    if (!make_room(capture, FIRST_ROOM)) {
        own_memory_unmap(capture, sizeof *capture);
        return NULL;
    }
    capture->cpu = *UNWIND_HOST_CPU;
    capture->cpu.derive_row = derive_on_spare_stack;
    if (capture->cpu.correct_row)
        capture->cpu.correct_row = correct_on_spare_stack;
    return capture;
}

void stack_capture_forget(struct stack_capture *capture)
{
    capture->depth = capture->repeatable = 0;
    memset(capture->known_pages, 0, sizeof capture->known_pages);
}

static inline uint64_t word_at(uint64_t address)
{
    return *(const volatile uint64_t *)address;
}

static inline uint64_t without_signature(uint64_t return_address)
{
#if defined(__aarch64__)
    register uint64_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link)); // xpaclri, which does nothing on a CPU that cannot sign
    return link;
#else
    return return_address;
#endif
}

// Where a return address is saved, for a frame that ends at `sp`.
static inline uint64_t place_of_return(uint64_t sp, uint16_t return_slot)
{
    return sp - (UNWIND_HOST_HAS_LINK_REGISTER ? (uint64_t)return_slot * WORD : WORD);
}

// Wrong unwind tables must not make the program fault.
static inline bool is_stack(struct stack_capture *capture, uint64_t address)
{
    uint64_t page = address / PAGE + 1, *known = &capture->known_pages[page % KNOWN_PAGES];
    if (UNLIKELY(*known != page) && own_memory_is_readable(address))
        *known = page;
    return *known == page;
}

static inline bool is_inside(const struct own_code *code, uint64_t address)
{
    return code && address - code->mapping.start < code->mapping.end - code->mapping.start;
}

static const struct own_code *find_code(struct stack_capture *capture, uint64_t address)
{
    struct recent_code *recent = &capture->recent[(address >> RECENT_CODE_SHIFT) % RECENT_CODE];
    if (recent->good_until < capture->walks || !is_inside(recent->code, address)) {
        recent->code = own_code_find(address);
        recent->good_until = recent->code && recent->code->is_permanent ? UINT64_MAX : capture->walks;
    }
    return recent->code;
}

// How many of the `count` outermost steps reach in to the innermost that has changed. The words are read in
// the walk's own order, so none is read that a walk would not have.
static inline size_t find_change(const struct step *steps, size_t count)
{
    for (; count; count--) {
        const struct step *step = &steps[count - 1];
        if (without_signature(word_at(place_of_return(step->sp, step->return_slot))) != step->pc ||
            (step->fp_slot && word_at(step->sp + (uint64_t)step->fp_slot) != step->fp))
            break;
    }
    return count;
}

static struct captured difference(struct stack_capture *capture, size_t kept, size_t depth,
                                  enum unwind_end end)
{
    capture->depth = depth;
    return (struct captured){(uint32_t)kept, (uint32_t)(depth - kept), capture->addresses + kept,
                             (uint8_t)end};
}

// Puts an address in its place, and counts it in `*kept` if it and all before it were there already.
static inline void place_address(struct stack_capture *capture, size_t at, uint64_t address, size_t *kept)
{
    *kept += *kept == at && at < capture->depth && capture->addresses[at] == address;
    capture->addresses[at] = address;
}

// The stack is the `outer` first steps of the previous one, and then the `count` new ones.
static inline struct captured join(struct stack_capture *capture, size_t outer, size_t count)
{
    struct step *to = capture->steps + outer;
    uint64_t *addresses = capture->addresses;
    const struct step *from = capture->new_steps + count;
    size_t kept = outer, depth = outer + count;
    while (kept < MIN(depth, capture->depth) &&
           addresses[kept] == capture->new_steps[depth - 1 - kept].pc - 1)
        kept++;
    bool inherits_need = false;
    for (size_t at = outer; at < depth; at++, to++) {
        from--;
        bool needs_fp = from->needs_fp | inherits_need, is_saved = from->fp_slot;
        to->pc = from->pc;
        to->sp = from->sp;
        to->fp = from->fp;
        if (UNWIND_HOST_HAS_LINK_REGISTER)
            to->return_slot = from->return_slot;
        to->needs_fp = needs_fp;
        to->fp_slot = needs_fp ? from->fp_slot : 0;
        inherits_need = needs_fp & !is_saved;
        addresses[at] = from->pc - 1;
    }
    capture->repeatable = depth;
    return difference(capture, kept, depth, UNWIND_WHOLE);
}

static __attribute__((noinline)) void learn_rule(struct stack_capture *capture, const struct own_code *code,
                                                 uint64_t pc, struct recent_rule *recent)
{
    struct unwind_walk walk = {.cpu = &capture->cpu, .cache = &rules};
    recent->rule = unwind_rule_at(&walk, code->mapping.module, pc - 1 - code->mapping.bias, true);
    if (recent->rule.is_derived && recent->rule.kind != RULE_FIRST_FRAME) // its caller must be checked
        recent->rule.kind = RULE_GENERAL;
}

static inline const struct unwind_rule *find_rule(struct stack_capture *capture, const struct own_code *code,
                                                  uint64_t pc)
{
    struct recent_rule *recent = &capture->recent_rules[(pc ^ pc / RECENT_RULES) % RECENT_RULES];
    uint64_t key = pc ^ (uint64_t)code->module.id << ADDRESS_BITS;
    if (UNLIKELY(recent->key != key))
        learn_rule(capture, code, pc, recent);
    recent->key = key;
    return &recent->rule;
}

static inline bool take_quickly(struct stack_capture *capture, struct call_site site, struct captured *out)
{
    const struct step *old = capture->steps;
    const struct own_code *code = NULL;
    uint64_t pc = site.pc, sp = site.sp, fp = site.fp,
             readable_end = (sp + PAGE - 1) & -(uint64_t)PAGE; // the callee's frame is there
    int32_t fp_slot = 0;
    uint16_t return_slot = 0;
    size_t ahead = capture->repeatable;
    for (struct step *step = capture->new_steps, *end = step + capture->room; step < end; step++) {
        step->pc = pc;
        step->sp = sp;
        step->fp = fp;
        step->fp_slot = fp_slot;
        if (UNWIND_HOST_HAS_LINK_REGISTER)
            step->return_slot = return_slot;
        while (ahead && old[ahead - 1].sp < sp)
            ahead--;
        const struct step *same = old + ahead - !!ahead;
        if (same->pc == pc && same->sp == sp && ahead && (!same->needs_fp || same->fp == fp)) {
            size_t outer = ahead - 1, count = (size_t)(step + 1 - capture->new_steps);
            if (!(ahead = find_change(old, outer))) {
                if (UNLIKELY(outer + count > capture->room))
                    return false;
                step->needs_fp = same->needs_fp;
                *out = join(capture, outer, count);
                return true;
            }
        }
        if (!is_inside(code, pc - 1) && !(code = find_code(capture, pc - 1)))
            return false;
        const struct unwind_rule *rule = find_rule(capture, code, pc);
        step->needs_fp = rule->kind == RULE_FROM_FP;
        if (UNLIKELY(rule->kind > RULE_FROM_FP)) {
            if (rule->kind == RULE_FIRST_FRAME)
                *out = join(capture, 0, (size_t)(step + 1 - capture->new_steps));
            return rule->kind == RULE_FIRST_FRAME;
        }
        uint64_t frame = (rule->kind == RULE_FROM_FP ? fp : sp) + (uint64_t)rule->frame_offset;
        return_slot = rule->return_slot;
        uint64_t saved_pc = place_of_return(frame, return_slot);
        uint64_t saved_fp = saved_pc + (uint64_t)rule->frame_pointer_slot * WORD;
        fp_slot = rule->frame_pointer_slot ? (int32_t)(saved_fp - frame) : 0;
        if (UNLIKELY(saved_fp < sp || frame < saved_fp || frame % WORD ||
                     (UNWIND_HOST_HAS_LINK_REGISTER && saved_pc < sp)))
            return false;
        if (UNLIKELY(frame > readable_end)) {
            if (!is_stack(capture, saved_fp) || !is_stack(capture, saved_pc))
                return false;
            readable_end = (saved_pc + PAGE) & -(uint64_t)PAGE;
        }
        uint64_t saved = word_at(saved_fp);
        fp = fp_slot ? saved : fp;
        pc = without_signature(word_at(saved_pc));
        sp = frame;
    }
    return false;
}

// What the loader does not know may be a JIT's. The recorder, which knows what is executable, checks that.
static const struct unwind_mapping *find_mapping(uint64_t address)
{
    static struct unwind_module generated = {.id = 1};
    static const struct unwind_mapping elsewhere = {.module = &generated};
    const struct own_code *code = own_code_find(address);
    return code ? &code->mapping : own_memory_is_readable(address) ? &elsewhere : NULL;
}

static bool reach(uint64_t address, struct unwind_memory *memory)
{
    uint64_t page = address & -(uint64_t)PAGE;
    if (!own_memory_is_readable(page))
        return false;
    *memory = (struct unwind_memory){page, {(const uint8_t *)page, PAGE}, NULL};
    return true;
}

static __attribute__((noinline)) struct captured take_slowly(struct stack_capture *capture,
                                                             struct call_site site)
{
    const struct unwind_self self = {find_mapping, reach, without_signature(USER_ADDRESS_BITS)};
    struct unwind_walk walk;
    enum unwind_end end;
    do {
        walk = (struct unwind_walk){.cpu = &capture->cpu,
                                    .self = &self,
                                    .cache = &rules,
                                    .frames = capture->frames,
                                    .capacity = capture->room,
                                    .state = {site.pc, site.sp, site.fp, .made_call = true}};
        end = unwind_walk(&walk);
    } while (end == UNWIND_NEEDS_ROOM && make_room(capture, capture->room * GROWTH));
    size_t kept = 0;
    for (size_t at = 0; at < walk.count; at++) {
        const struct unwind_frame *frame = &walk.frames[walk.count - 1 - at];
        uint64_t bias = frame->module->methods ? ((struct own_code *)frame->module)->mapping.bias : 0;
        place_address(capture, at, frame->offset + bias, &kept);
    }
    capture->repeatable = 0;
    return difference(capture, kept, walk.count, end);
}

struct captured stack_capture_take(struct stack_capture *capture, struct call_site site)
{
    struct captured captured;
    capture->walks++;
    return LIKELY(take_quickly(capture, site, &captured)) ? captured : take_slowly(capture, site);
}

bool stack_capture_is_plain(const struct stack_capture *capture)
{
    return capture->repeatable;
}

uint64_t stack_capture_sp(const struct stack_capture *capture, size_t position)
{
    return capture->repeatable ? capture->steps[position].sp
                               : capture->frames[capture->depth - 1 - position].sp;
}
