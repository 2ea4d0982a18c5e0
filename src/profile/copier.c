#include "profile/copier.h"

#include "profile/builder.h"

struct copier copier_start(const struct profile *from)
{
    struct copier copier = {
        .from = from,
        .to = profile_create(from->format),
        .strings = NEW_ARRAY(uint32_t, from->strings.count),
        .modules = NEW_ARRAY(uint32_t, from->modules.count),
        .sites = NEW_ARRAY(uint32_t, from->sites.count),
        .frames = NEW_ARRAY(uint32_t, from->frames.count),
        .stacks = NEW_ARRAY(uint32_t, from->stacks.count),
        .processes = NEW_ARRAY(uint32_t, from->processes.count),
        .threads = NEW_ARRAY(uint32_t, from->threads.count),
    };
    copier.to->has_times = from->has_times;
    copier.to->duration = from->duration;
    copier.to->lost = from->lost;
    VECTOR_EACH (measure, &from->measures)
        VECTOR_PUSH(&copier.to->measures,
                    {copier_string(&copier, measure->name), measure->unit, measure->period});
    VECTOR_EACH (fact, &from->facts)
        VECTOR_PUSH(&copier.to->facts,
                    {copier_string(&copier, fact->key), copier_string(&copier, fact->value)});
    return copier;
}

void copier_free(struct copier *copier)
{
    free(copier->strings);
    free(copier->modules);
    free(copier->sites);
    free(copier->frames);
    free(copier->stacks);
    free(copier->processes);
    free(copier->threads);
    VECTOR_FREE(&copier->path);
}

string_id copier_string(struct copier *copier, string_id id)
{
    struct string string = copier->from->strings.items[id];
    if (id && !copier->strings[id])
        copier->strings[id] = profile_add_string(copier->to, string.text, string.length);
    return copier->strings[id];
}

module_id copier_module(struct copier *copier, module_id id)
{
    struct module row = copier->from->modules.items[id];
    if (id && !copier->modules[id])
        copier->modules[id] = profile_add_module(
            copier->to, (struct module){copier_string(copier, row.name), copier_string(copier, row.path),
                                        copier_string(copier, row.build_id), row.kind});
    return copier->modules[id];
}

static function_id copy_function(struct copier *copier, function_id id)
{
    struct function row = copier->from->functions.items[id];
    return profile_add_function(copier->to, (struct function){copier_string(copier, row.name),
                                                              copier_module(copier, row.module), row.kind});
}

static site_id copy_site(struct copier *copier, site_id innermost)
{
    const struct site *sites = copier->from->sites.items;
    size_t base = copier->path.count;
    for (site_id id = innermost; id && !copier->sites[id]; id = sites[id].caller)
        VECTOR_PUSH(&copier->path, id);
    while (copier->path.count > base) {
        site_id id = copier->path.items[--copier->path.count];
        struct site row = sites[id];
        copier->sites[id] = profile_add_site(
            copier->to, (struct site){copy_function(copier, row.function), copier_string(copier, row.file),
                                      row.line, copier->sites[row.caller], row.inlined});
    }
    return copier->sites[innermost];
}

frame_id copier_frame(struct copier *copier, frame_id id)
{
    struct frame row = copier->from->frames.items[id];
    if (id && !copier->frames[id])
        copier->frames[id] =
            profile_add_frame(copier->to, (struct frame){row.offset, copier_module(copier, row.module),
                                                         copy_site(copier, row.site)});
    return copier->frames[id];
}

stack_id copier_stack(struct copier *copier, stack_id innermost)
{
    const struct stack *stacks = copier->from->stacks.items;
    for (stack_id id = innermost; id && !copier->stacks[id]; id = stacks[id].parent)
        VECTOR_PUSH(&copier->path, id);
    while (copier->path.count) {
        stack_id id = copier->path.items[--copier->path.count];
        frame_id frame = copier_frame(copier, stacks[id].frame);
        copier->stacks[id] = profile_append_stack(copier->to, copier->stacks[stacks[id].parent], frame);
    }
    return copier->stacks[innermost];
}

process_id copier_process(struct copier *copier, process_id id)
{
    struct process row = copier->from->processes.items[id];
    if (id && !copier->processes[id])
        copier->processes[id] =
            profile_add_process(copier->to, (struct process){row.pid, copier_string(copier, row.name)});
    return copier->processes[id];
}

thread_id copier_thread(struct copier *copier, thread_id id)
{
    struct thread row = copier->from->threads.items[id];
    if (id && !copier->threads[id])
        copier->threads[id] =
            profile_add_thread(copier->to, (struct thread){row.tid, copier_process(copier, row.process),
                                                           copier_string(copier, row.name)});
    return copier->threads[id];
}

struct sample copier_sample(struct copier *copier, struct sample sample)
{
    sample.stack = copier_stack(copier, sample.stack);
    sample.thread = copier_thread(copier, sample.thread);
    return sample;
}
