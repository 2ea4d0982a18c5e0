#include "symbol/jit_file.h"

enum { MAGIC_SIZE = 4 };

void jit_file_read(struct jit_file *file, struct bytes next)
{
    if (file->problem)
        return;
    buffer_append(&file->partial, next.data, next.size);
    struct bytes all = {file->partial.items, file->partial.count};
    if (!file->format && all.size >= MAGIC_SIZE)
        file->format = jitdump_starts(all) ? JIT_FILE_DUMP : JIT_FILE_MAP;
    if (!file->format || !next.size)
        return;
    size_t used = file->format == JIT_FILE_DUMP ? jitdump_read(file, all) : perf_map_read(file, all);
    if (used)
        memmove(file->partial.items, all.data + used, all.size - used);
    file->partial.count -= used;
}

void jit_file_finish(struct jit_file *file)
{
    if (!file->partial.count || file->problem)
        return;
    struct jit_code code = file->format == JIT_FILE_DUMP ? jitdump_read_rest(file) : perf_map_read_rest(file);
    code.name = JIT_UNNAMED;
    if (code.size)
        file->listener.add(file->listener.context, &code);
}

void jit_file_free(struct jit_file *file)
{
    VECTOR_FREE(&file->partial);
    VECTOR_FREE(&file->line_record);
    VECTOR_FREE(&file->unwind_record);
    VECTOR_FREE(&file->lines);
    VECTOR_FREE(&file->places);
}
