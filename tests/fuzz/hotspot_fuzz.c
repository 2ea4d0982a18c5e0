// What is read from a Java process: its tables, code, methods and counters. The input damages a sound
// machine, three bytes at a time, and says where its stack is walked from.
#include "../unit/fake_hotspot.h"
#include "fuzz.h"
#include "runtimes/hotspot_counters.h"

static void add_tables(struct hotspot_layout *layout)
{
    uint64_t entry = fake_take(80);
    const uint64_t columns[] = {fake_text("StubRoutines"), fake_text("_call_stub_return_address"),
                                fake_text("int"), 8, FAKE_STATICS};
    memcpy(fake.memory + entry, columns, sizeof columns);
    const uint64_t values[] = {entry, 40, 0, 8, 16, 24, 32, entry, 40, 0, 24, 0, 0};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        fake_word(layout->symbols[i] = fake_take(8), values[i]);

    uint64_t counters = fake_take(64);
    const uint32_t words[] = {0, 0, 96, 0, 0, 0, 32, 0, 64, 32, 0, 0, 32};
    memcpy(fake.memory + counters, words, sizeof words);
    fake_text("sun.gc.collector.0.name");
    fake_set(0, layout->statics.counters, counters);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over((struct bytes){data, size});
    uint8_t choice = cursor_u8(&input);
    fake_start(choice & 1 ? 17 : 25, choice & 2 ? &hotspot_arm64 : &hotspot_x86_64);
    fake.vm.wants_all_places = choice & 4;
    uint64_t method = fake_method("a/B$$Lambda$1+0x1", "c"), blob = fake_compile(0, 1, method, method);
    static const char *const stubs[] = {"I2C/C2I adapters", "vtable chunks", "continuation stubs"};
    for (unsigned i = 0; i < COUNT_OF(stubs); i++)
        fake_set(fake_compile(i + 1, 0, 0, 0), fake.vm.layout.blob.name, fake_text(stubs[i]));
    struct unwind_state state = fake_stack(blob, method);
    add_tables(&fake.vm.layout);
    fake_set(0, fake.vm.layout.statics.call_stub_return, FAKE_HEAP + 3 * FAKE_SLOT + FAKE_RETURN);
    uint64_t registers[CFI_REGISTER_COUNT];
    for (size_t i = 0; i < COUNT_OF(registers); i++)
        registers[i] = i % 3 ? state.sp + FAKE_FRAME : method;

    for (int round = 0; round < 2; round++, fake.now += 60 * MILLISECOND) {
        state.pc = FAKE_HEAP + cursor_u16(&input) % (FAKE_STACK - FAKE_HEAP);
        state.fp = state.sp + 8 * (uint64_t)cursor_u8(&input);
        state.made_call = choice & 8 << round;
        for (uint8_t count = cursor_u8(&input); count-- && !input.failed;) {
            size_t at = FAKE_STATICS + cursor_u16(&input) % (FAKE_SIZE - FAKE_STATICS);
            fake.memory[at] = cursor_u8(&input);
        }
        free(fake_walk(state, state.made_call ? NULL : registers, fake.now));
    }
    struct hotspot_counters counters;
    hotspot_counters_find(&counters, &fake.vm.layout, &fake.vm.memory);
    if (choice >> 5 == 7)
        hotspot_layout_read(&fake.vm.layout, &fake.vm.memory);
    return 0;
}
