#include "profile/file_rows.h"

enum { FULL_CHUNK = 1 << 18 }; // in units of work, at which rows are sent off in a chunk of their own

void file_write_chunk(struct file_writer *writer, enum chunk_type type)
{
    writer->header.type = (uint8_t)type;
    writer->header.flags = writer->profile->has_times ? CHUNK_HAS_TIMES : 0;
    chunk_pack(&writer->packer, writer->header, writer->out);
    writer->header.number++;
}

void file_write_tables(struct file_writer *writer, enum chunk_type type, enum table_kind first,
                       enum table_kind last)
{
    for (enum table_kind kind = first; kind <= last; kind++)
        table_pack(&writer->tables[kind], kind, &writer->packer);
    if (writer->packer.rows)
        file_write_chunk(writer, type);
}

void file_write_waiting_rows(struct file_writer *writer)
{
    file_write_tables(writer, CHUNK_RUN, TABLE_TOTALS, TABLE_THREADS);
    file_write_tables(writer, CHUNK_STACKS, TABLE_STRINGS, TABLE_STACKS);
    writer->waiting_work = 0;
}

struct column_writer *file_start_row(struct file_writer *writer, enum table_kind kind, bool repeated)
{
    if (writer->waiting_work >= FULL_CHUNK)
        file_write_waiting_rows(writer);
    writer->waiting_work++;
    *(repeated ? &writer->repeated_work : &writer->new_work) += 1;
    writer->tables[kind].rows++;
    return writer->tables[kind].columns;
}

void file_put_text(struct file_writer *writer, struct column_writer *column, string_id id, bool repeated)
{
    struct string string = writer->profile->strings.items[id];
    size_t length = MIN(string.length, PROFILE_MAX_NAME_SIZE);
    column_put_text(column, string.text, length);
    writer->waiting_work += length / 4;
    *(repeated ? &writer->repeated_work : &writer->new_work) += length / 4;
}

static struct column_writer *start_numbered_row(struct file_writer *writer, enum table_kind kind, uint32_t id)
{
    struct local_ids *numbering = &writer->numberings[kind];
    struct column_writer *columns = file_start_row(writer, kind, numbering->local.items[id]);
    VECTOR_PUSH(&numbering->members, id);
    numbering->local.items[id] = (uint32_t)numbering->members.count;
    if (!writer->tables[kind].first_id)
        writer->tables[kind].first_id = numbering->local.items[id];
    return columns;
}

uint32_t file_use_string(struct file_writer *writer, string_id id)
{
    if (file_lacks(writer, TABLE_STRINGS, id)) {
        bool repeated = file_local_id(writer, TABLE_STRINGS, id);
        file_put_text(writer, &start_numbered_row(writer, TABLE_STRINGS, id)[STRING_TEXT], id, repeated);
    }
    return file_local_id(writer, TABLE_STRINGS, id);
}

static uint32_t use_module(struct file_writer *writer, module_id id)
{
    if (file_lacks(writer, TABLE_MODULES, id)) {
        const struct module *module = &writer->profile->modules.items[id];
        uint32_t name = file_use_string(writer, module->name), path = file_use_string(writer, module->path);
        uint32_t build_id = file_use_string(writer, module->build_id),
                 pe = file_use_string(writer, module->pe);
        struct column_writer *row = start_numbered_row(writer, TABLE_MODULES, id);
        column_put_id(&row[MODULE_NAME], name);
        column_put_id(&row[MODULE_PATH], path);
        column_put_id(&row[MODULE_BUILD_ID], build_id);
        column_put(&row[MODULE_KIND], module->kind);
        column_put_id(&row[MODULE_PE], pe);
    }
    return file_local_id(writer, TABLE_MODULES, id);
}

static uint32_t use_function(struct file_writer *writer, function_id id)
{
    if (file_lacks(writer, TABLE_FUNCTIONS, id)) {
        const struct function *function = &writer->profile->functions.items[id];
        uint32_t module = use_module(writer, function->module),
                 name = file_use_string(writer, function->name);
        struct column_writer *row = start_numbered_row(writer, TABLE_FUNCTIONS, id);
        column_put_id(&row[FUNCTION_NAME], name);
        column_put_id(&row[FUNCTION_MODULE], module);
        column_put(&row[FUNCTION_KIND], function->kind);
    }
    return file_local_id(writer, TABLE_FUNCTIONS, id);
}

uint32_t file_use_site(struct file_writer *writer, site_id innermost)
{
    const struct site *sites = writer->profile->sites.items;
    size_t base = writer->path.count;
    for (site_id id = innermost; file_lacks(writer, TABLE_SITES, id); id = sites[id].caller)
        VECTOR_PUSH(&writer->path, id);
    while (writer->path.count > base) {
        site_id id = writer->path.items[--writer->path.count];
        uint32_t function = use_function(writer, sites[id].function);
        uint32_t file = file_use_string(writer, sites[id].file);
        uint32_t caller = file_local_id(writer, TABLE_SITES, sites[id].caller);
        struct column_writer *row = start_numbered_row(writer, TABLE_SITES, id);
        column_put_id(&row[SITE_FUNCTION], function);
        column_put_id(&row[SITE_FILE], file);
        column_put(&row[SITE_LINE], sites[id].line);
        column_put(&row[SITE_CALLER], caller ? file_local_id(writer, TABLE_SITES, id) - caller : 0);
        column_put(&row[SITE_INLINED], !caller && sites[id].inlined);
    }
    return file_local_id(writer, TABLE_SITES, innermost);
}

uint32_t file_use_frame(struct file_writer *writer, frame_id id)
{
    if (file_lacks(writer, TABLE_FRAMES, id)) {
        const struct frame *frame = &writer->profile->frames.items[id];
        if (!frame->site && !file_local_id(writer, TABLE_FRAMES, id))
            VECTOR_PUSH(&writer->unnamed_frames, id);
        uint32_t module = use_module(writer, frame->module), site = file_use_site(writer, frame->site);
        struct column_writer *row = start_numbered_row(writer, TABLE_FRAMES, id);
        column_put_id(&row[FRAME_MODULE], module);
        column_put_delta(&row[FRAME_OFFSET], frame->offset);
        column_put_id(&row[FRAME_SITE], site);
    }
    return file_local_id(writer, TABLE_FRAMES, id);
}

uint32_t file_use_stack(struct file_writer *writer, stack_id innermost)
{
    const struct stack *stacks = writer->profile->stacks.items;
    for (stack_id id = innermost; file_lacks(writer, TABLE_STACKS, id); id = stacks[id].parent)
        VECTOR_PUSH(&writer->path, id);
    while (writer->path.count) {
        stack_id id = writer->path.items[--writer->path.count];
        bool repeated = file_local_id(writer, TABLE_STACKS, id);
        uint32_t frame = file_use_frame(writer, stacks[id].frame);
        struct column_writer *row = start_numbered_row(writer, TABLE_STACKS, id);
        column_put(&row[STACK_PARENT], file_local_id(writer, TABLE_STACKS, id) - 1 -
                                           file_local_id(writer, TABLE_STACKS, stacks[id].parent));
        column_put_id(&row[STACK_FRAME], frame);
        column_put(&row[STACK_REPEATED], repeated);
    }
    return file_local_id(writer, TABLE_STACKS, innermost);
}

// Returns whether a process or thread must be written: it has changed, or it is `needed` in this segment.
static bool roster_update(struct roster *roster, uint32_t id, struct written_task now, bool needed,
                          bool *repeated)
{
    struct written_task *written = &roster->written.items[id];
    *repeated = written->segment && written->os_id == now.os_id && written->detail == now.detail &&
                written->name == now.name;
    if (!id || (*repeated && (!needed || written->segment == now.segment)))
        return false;
    *written = now;
    return true;
}

void file_put_process(struct file_writer *writer, process_id id, bool needed)
{
    const struct process *process = &writer->profile->processes.items[id];
    struct written_task now = {writer->header.segment, process->pid, process->files, process->name};
    bool repeated;
    if (!roster_update(&writer->processes, id, now, needed, &repeated))
        return;
    struct column_writer *row = file_start_row(writer, TABLE_PROCESSES, repeated);
    column_put_delta(&row[PROCESS_NUMBER], id);
    column_put_delta(&row[PROCESS_PID], process->pid);
    file_put_text(writer, &row[PROCESS_NAME], process->name, repeated);
    file_put_text(writer, &row[PROCESS_FILES], process->files, repeated);
}

void file_put_thread(struct file_writer *writer, thread_id id, bool needed)
{
    const struct thread *thread = &writer->profile->threads.items[id];
    struct written_task now = {writer->header.segment, thread->tid, thread->process, thread->name};
    bool repeated, due = roster_update(&writer->threads, id, now, needed, &repeated);
    if (due || needed)
        file_put_process(writer, thread->process, true);
    if (!due)
        return;
    struct column_writer *row = file_start_row(writer, TABLE_THREADS, repeated);
    column_put_delta(&row[THREAD_NUMBER], id);
    column_put_delta(&row[THREAD_TID], thread->tid);
    column_put_delta(&row[THREAD_PROCESS], thread->process);
    file_put_text(writer, &row[THREAD_NAME], thread->name, repeated);
}
