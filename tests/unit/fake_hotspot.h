// The memory of a small HotSpot, laid out as one version or another does, and a stack in it.
#pragma once

#include "runtimes/hotspot_cpu.h"

// Addresses are offsets in the memory.
enum {
    FAKE_SIZE = 0x5000,
    FAKE_STATICS = 0x1000,
    FAKE_UNLOADED = 0x1100,
    FAKE_COLLECTIONS = 0x1108,
    FAKE_MAP = 0x1200,
    FAKE_SPARE = 0x1400, // up to the code heap
    FAKE_HEAP = 0x3000,
    FAKE_SLOT = 0x200, // each blob has one
    FAKE_SEGMENT_BITS = 7,
    FAKE_INTERPRETER = 0x3e00,
    FAKE_STACK = 0x4000,

    // In a blob.
    FAKE_BLOCK_HEADER = 16,
    FAKE_CODE = 0x100,
    FAKE_RETURN = FAKE_CODE + 0x20, // from its one call
    FAKE_PLACES = 0x180,
    FAKE_SCOPES = 0x1b0,
    FAKE_METADATA = 0x1d0,
    FAKE_BLOB_SIZE = 0x1e0,
    FAKE_FRAME = 32,
};

static struct fake {
    uint8_t memory[FAKE_SIZE];
    uint64_t spare;
    bool has_ended;
    int64_t now;
    struct hotspot vm;
    VECTOR(char *) labels;
} fake;

static inline size_t fake_read(void *context, uint64_t address, void *into, size_t size)
{
    (void)context;
    size = fake.has_ended || address >= FAKE_SIZE ? 0 : MIN(size, FAKE_SIZE - address);
    if (size)
        memcpy(into, fake.memory + address, size);
    return size;
}

static inline int64_t fake_clock(void)
{
    return fake.now;
}

static inline uint32_t fake_label(void *context, const struct symbol_place *places, size_t count)
{
    (void)context;
    byte_buffer text = {0};
    for (size_t i = count; i--;)
        buffer_format(&text, "%s:%u%s", places[i].function, places[i].line, i ? ">" : "");
    VECTOR_PUSH(&text, 0);
    VECTOR_PUSH(&fake.labels, (char *)text.items);
    return (uint32_t)fake.labels.count;
}

static inline void fake_word(uint64_t address, uint64_t value)
{
    memcpy(fake.memory + address, &value, sizeof value);
}

static inline void fake_set(uint64_t base, struct hotspot_field field, uint64_t value)
{
    memcpy(fake.memory + base + field.place, &value, field.size);
}

static inline uint64_t fake_take(size_t size)
{
    fake.spare += (size + 7) & ~(size_t)7;
    return fake.spare - ((size + 7) & ~(size_t)7);
}

static inline uint64_t fake_text(const char *text)
{
    uint64_t address = fake_take(strlen(text) + 1);
    memcpy(fake.memory + address, text, strlen(text) + 1);
    return address;
}

static inline uint64_t fake_symbol(const char *text)
{
    uint64_t address = fake_take(sizeof(uint64_t));
    fake_word(address, strlen(text));
    fake_text(text);
    return address;
}

// Gives each field of a structure a word of its own.
static inline void fake_lay_out(void *fields, size_t size, uint64_t first)
{
    for (size_t i = 0; i < size / sizeof(struct hotspot_field); i++)
        ((struct hotspot_field *)fields)[i] = (struct hotspot_field){first + 8 * i, .size = 8};
}

static inline void fake_make_layout(struct hotspot_layout *layout)
{
#define LAY_OUT(member, first) fake_lay_out(&layout->member, sizeof layout->member, first)
    LAY_OUT(statics, FAKE_STATICS);
    LAY_OUT(array, 0), LAY_OUT(heap, 0), LAY_OUT(interpreter, 0), LAY_OUT(blob, 0), LAY_OUT(nmethod, 80);
    LAY_OUT(place, 0), LAY_OUT(method, 0), LAY_OUT(pool, 0), LAY_OUT(symbol, 0);
#undef LAY_OUT
    layout->sizes = (typeof(layout->sizes)){FAKE_BLOCK_HEADER, 80, 240, 48, 32, 40, 24, 16};
    layout->heap.memory.place = 0, layout->heap.map.place = 40, layout->heap.is_used.place = 8;
    struct hotspot_field none = {0};
    if (layout->version < 23) {
        layout->nmethod.immutable_data = layout->blob.mutable_data = none;
        return;
    }
    layout->blob.code_begin = layout->nmethod.verified_entry = layout->nmethod.deopt_begin = none;
}

static inline void fake_start(uint32_t version, const struct hotspot_cpu *cpu)
{
    hotspot_free(&fake.vm);
    VECTOR_EACH (label, &fake.labels)
        free(*label);
    VECTOR_FREE(&fake.labels);
    fake = (struct fake){.spare = FAKE_SPARE, .now = SECOND};
    fake.vm =
        (struct hotspot){{fake_read, NULL, 0}, {.version = version},     cpu,
                         fake_label,           .read_clock = fake_clock, .unloaded_classes = FAKE_UNLOADED};
    struct hotspot_layout *layout = &fake.vm.layout;
    fake_make_layout(layout);

    uint64_t array = fake_take(24), heap = fake_take(80), queue = fake_take(40);
    fake_set(0, layout->statics.heaps, array);
    fake_set(0, layout->statics.java_heap, FAKE_COLLECTIONS);
    fake_set(array, layout->array.length, 1);
    fake_set(array, layout->array.items, array + 16);
    fake_word(array + 16, heap);
    fake_set(heap, layout->heap.low, FAKE_HEAP);
    fake_set(heap, layout->heap.high, FAKE_STACK);
    fake_set(heap + layout->heap.map.place, layout->heap.low, FAKE_MAP);
    fake_set(heap, layout->heap.segment_bits, FAKE_SEGMENT_BITS);
    for (unsigned i = 0; i < (FAKE_STACK - FAKE_HEAP) >> FAKE_SEGMENT_BITS; i++)
        fake.memory[FAKE_MAP + i] = i % (FAKE_SLOT >> FAKE_SEGMENT_BITS);

    fake_set(0, layout->statics.interpreter, queue);
    fake_set(queue, layout->interpreter.buffer, FAKE_INTERPRETER);
    fake_set(queue, layout->interpreter.end, 0x200);
    static const char *const codelets[] = {"method entry point (kind = zerolocals)",
                                           "deoptimization entry points"};
    for (unsigned i = 0; i < COUNT_OF(codelets); i++) {
        fake_set(FAKE_INTERPRETER + i * 0x100, layout->interpreter.codelet_size, 0x100);
        fake_set(FAKE_INTERPRETER + i * 0x100, layout->interpreter.codelet_name, fake_text(codelets[i]));
    }
}

static inline uint64_t fake_bytecode(uint64_t method)
{
    return method + 8 + fake.vm.layout.sizes.const_method;
}

// Its 16 bytes of bytecode are on line 10, and from the fifth on line 12.
static inline uint64_t fake_method(const char *class_name, const char *name)
{
    const struct hotspot_layout *layout = &fake.vm.layout;
    uint64_t method = fake_take(8), constant = fake_take(80), pool = fake_take(64), holder = fake_take(32);
    fake_set(method, layout->method.constant, constant);
    fake_set(constant, layout->method.pool, pool);
    fake_set(constant, layout->method.size, 10);
    fake_set(constant, layout->method.flags, 1);
    fake_set(constant, layout->method.code_size, 16);
    fake_set(constant, layout->method.name, 1);
    uint8_t more = layout->version >= 20, lines[] = {0xff, more, 20 + more, 4 << 3 | 2, 0};
    memcpy(fake.memory + fake_bytecode(method) + 16, lines, sizeof lines);
    fake_set(pool, layout->pool.holder, holder);
    fake_set(pool, layout->pool.length, 3);
    fake_word(pool + layout->sizes.pool + 8, fake_symbol(name));
    fake_set(holder, layout->pool.class_name, fake_symbol(class_name));
    return method;
}

// Compiles `outer` into a slot, with `inner` inlined at its sixth bytecode. Returns the blob.
static inline uint64_t fake_compile(unsigned slot, uint32_t id, uint64_t outer, uint64_t inner)
{
    const struct hotspot_layout *layout = &fake.vm.layout;
    uint64_t block = FAKE_HEAP + slot * FAKE_SLOT, blob = block + FAKE_BLOCK_HEADER;
    fake_set(block, layout->heap.is_used, 1);
    fake_set(blob, layout->blob.name, fake_text("nmethod"));
    fake_set(blob, layout->blob.size, FAKE_BLOB_SIZE);
    fake_set(blob, layout->blob.frame_size, FAKE_FRAME / 8);
    fake_set(blob, layout->blob.code_begin, blob + FAKE_CODE);
    fake_set(blob, layout->blob.code_offset, FAKE_CODE);
    fake_set(blob, layout->blob.data_offset, FAKE_PLACES);
    fake_set(blob, layout->blob.frame_complete, 12);
    fake_set(blob, layout->blob.mutable_data, blob + FAKE_METADATA);
    fake_set(blob, layout->blob.mutable_size, layout->blob.mutable_data.size ? 16 : 0);
    fake_set(blob, layout->nmethod.method, outer);
    fake_set(blob, layout->nmethod.id, id);
    fake_set(blob, layout->nmethod.verified_entry, blob + FAKE_CODE);
    fake_set(blob, layout->nmethod.stub_offset, FAKE_PLACES);
    fake_set(blob, layout->nmethod.places_offset, FAKE_PLACES);
    fake_set(blob, layout->nmethod.immutable_data, blob);
    fake_set(blob, layout->nmethod.immutable_size, FAKE_METADATA);
    fake_set(blob, layout->nmethod.scopes_offset, FAKE_SCOPES);
    // Older versions have these the other way round.
    bool is_old = !layout->nmethod.immutable_data.size;
    uint64_t places = is_old ? FAKE_SCOPES : FAKE_PLACES, scopes = is_old ? FAKE_PLACES + 16 : FAKE_SCOPES;
    uint64_t metadata = is_old ? FAKE_PLACES : FAKE_METADATA;
    fake_set(blob, layout->nmethod.places_offset, places);
    fake_set(blob, layout->nmethod.metadata_offset, metadata);
    fake_set(blob, layout->nmethod.scopes_begin, blob + scopes);
    fake_set(blob, layout->nmethod.dependencies_offset, FAKE_BLOB_SIZE);

    // A probe, push %rbp and sub $16, %rsp; a call; add $16, %rsp, pop %rbp, a poll and ret.
    memset(fake.memory + blob + FAKE_CODE, 0x90, FAKE_PLACES - FAKE_CODE);
    static const char prologue[] = "\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec\x10";
    static const char call[] = "\x41\xff\xd2\x48\x83\xc4\x10\x5d\x49\x3b\x67\x28\x0f\x87\x01\x01\x01\x01\xc3";
    memcpy(fake.memory + blob + FAKE_CODE, prologue, sizeof prologue - 1);
    fake.memory[blob + FAKE_CODE + 20] = 0x50; // push %rax
    fake.memory[blob + FAKE_CODE + 22] = 0x58; // pop %rax
    memcpy(fake.memory + blob + FAKE_RETURN - 3, call, sizeof call - 1);

    const uint64_t entries[] = {12, 1, FAKE_RETURN - FAKE_CODE, 7, 0x80, 0};
    memcpy(fake.memory + blob + places, entries, sizeof entries);
    const uint8_t chains[] = {0, /* outer */ 0, 1, 6, 1, 1, 1, /* inner */ 1, 2, 1, 1, 1, 1};
    for (size_t i = 0; i < sizeof chains; i++)
        fake.memory[blob + scopes + i] = (uint8_t)(chains[i] + (layout->version >= 20));
    fake_word(blob + metadata, outer);
    fake_word(blob + metadata + 8, inner);
    return blob;
}

// Puts an interpreted frame at `fp`, which was called from nowhere.
static inline void fake_interpret(uint64_t fp, uint64_t method, unsigned bytecode)
{
    fake_word(fp - 24, method);
    fake_word(fp - 8 * (uint64_t)fake.vm.cpu->bytecode_slot, fake_bytecode(method) + bytecode);
}

// The frames' labels, innermost first, with a space after each. The caller frees the text.
static inline char *fake_walk(struct unwind_state state, const uint64_t *registers, int64_t time)
{
    struct unwind_walk walk = {
        .cpu = fake.vm.cpu->unwind,
        .memory = {FAKE_STACK, {fake.memory + FAKE_STACK, FAKE_SIZE - FAKE_STACK}, NULL},
        .address_mask = UINT64_MAX};
    byte_buffer text = {0};
    hotspot_begin_walk(&fake.vm);
    for (enum jit_step step = JIT_STEPPED; step == JIT_STEPPED && walk.count++ < FAKE_SIZE;
         registers = NULL) {
        struct jit_frame frame = {.state = state, .registers = registers, .time = time, .walk = &walk};
        step = hotspot_visit(&fake.vm, &frame);
        if (frame.label_count)
            buffer_format(&text, "%s ", fake.labels.items[frame.labels[0] - 1]);
        state = frame.caller;
    }
    VECTOR_PUSH(&text, 0);
    return (char *)text.items;
}

// A stack of a compiled method at `blob` under an interpreted one. Returns the state inside the first.
static inline struct unwind_state fake_stack(uint64_t blob, uint64_t interpreted)
{
    enum { SP = FAKE_STACK + 64, FP = SP + 256 };
    fake_word(SP + FAKE_FRAME - 16, FP);
    fake_word(SP + FAKE_FRAME - 8, FAKE_INTERPRETER + 0x180);
    fake_interpret(FP, interpreted, 5);
    return (struct unwind_state){.pc = blob + FAKE_RETURN, .sp = SP, .fp = 1, .made_call = true};
}
