// Perf maps and jitdumps, read in two pieces, with the history and the names that they give.
#include "fuzz.h"
#include "symbol/jit_file.h"
#include "symbol/jit_history.h"

static void add(void *history, const struct jit_code *code)
{
    const struct jit_code *kept = jit_code_keep(code);
    int64_t earliest = code->has_earliest ? code->earliest : code->time;
    jit_history_add(history, (struct jit_entry){code->start, code->size, earliest, code->time, kept});
    jit_code_release(kept);
}

static void move(void *history, int64_t earliest, int64_t time, uint64_t from, uint64_t to)
{
    jit_history_move(history, earliest, time, from, to);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jit_history history = {0};
    struct jit_file file = {.listener = {add, move, &history}, .earliest = JIT_ALWAYS, .latest = 100};
    jit_file_read(&file, (struct bytes){data, size / 2});
    file.earliest = 100;
    file.latest = 200;
    jit_file_read(&file, (struct bytes){data + size / 2, size - size / 2});
    jit_file_finish(&file);
    struct jit_reader reader = {0};
    for (size_t id = 1; id < history.entries.count; id++) {
        const struct jit_entry *entry = &history.entries.items[id];
        uint64_t address = entry->start + entry->size / 2;
        const struct jit_entry *found = jit_history_find(&history, address, entry->time, entry->time).entry;
        if (!found)
            continue;
        REQUIRE(address - found->start < found->size);
        jit_reader_open(&reader, found->code);
        struct symbol_answer answer = jit_reader_find(&reader, address - found->start);
        REQUIRE(answer.count && *answer.places->function);
    }
    jit_reader_free(&reader);
    jit_file_free(&file);
    jit_history_free(&history);
    return 0;
}
