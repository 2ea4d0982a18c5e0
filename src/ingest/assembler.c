#include "ingest/assembler.h"

#include "ingest/timeline.h"
#include "profile/builder.h"

enum { MOST_NOTES_ON_UNREAD_MODULES = 5 };

static void add_tasks(struct assembler *assembler, const struct batch *batch)
{
    struct profile *profile = assembler->profile;
    VECTOR_EACH (entry, &batch->processes) {
        struct process process = {entry->pid, profile_add_text(profile, entry->name),
                                  profile_add_text(profile, entry->files)};
        VECTOR_COVER(&assembler->process_ids, (size_t)entry->number + 1);
        process_id *id = &assembler->process_ids.items[entry->number];
        if (entry->is_new)
            *id = profile_add_process(profile, process);
        else if (!entry->files)
            process.files = profile->processes.items[*id].files;
        profile->processes.items[*id] = process;
        if (entry->is_stranger && assembler->timeline)
            timeline_pass_over(assembler->timeline, *id);
    }
    VECTOR_COVER(&assembler->process_ids, 1);
    VECTOR_COVER(&assembler->thread_ids, 1);
    VECTOR_COVER(&assembler->previous_stacks, LANE_COUNT);
    VECTOR_EACH (entry, &batch->threads) {
        struct thread thread = {entry->tid, assembler->process_ids.items[entry->process],
                                profile_add_text(profile, entry->name)};
        VECTOR_COVER(&assembler->thread_ids, (size_t)entry->number + 1);
        VECTOR_COVER(&assembler->previous_stacks, ((size_t)entry->number + 1) * LANE_COUNT);
        thread_id *id = &assembler->thread_ids.items[entry->number];
        if (entry->is_new) {
            *id = profile_add_thread(profile, thread);
            memset(&assembler->previous_stacks.items[(size_t)entry->number * LANE_COUNT], 0,
                   LANE_COUNT * sizeof(stack_id));
        }
        profile->threads.items[*id] = thread;
    }
}

module_id code_module_row(struct profile *profile, const struct code_module *module)
{
    struct module row = {.name = profile_add_text(profile, module->name), .kind = module->kind};
    row.path = profile_add_text(profile, module->path);
    row.build_id = profile_add_text(profile, module->identity);
    return profile_add_module(profile, row);
}

static module_id add_module(struct assembler *assembler, const struct code_module *module)
{
    struct profile *profile = assembler->profile;
    if (module->problem && ++assembler->unread_modules <= MOST_NOTES_ON_UNREAD_MODULES)
        profile_add_note(profile, "%s. Its code has no names, and stacks may break there.", module->problem);
    else if (module->problem)
        profile_add_note(profile, "More files could not be read; wick info lists the modules without names.");
    module_id id = code_module_row(profile, module);
    VECTOR_COVER(&assembler->is_foreign, (size_t)id + 1);
    assembler->is_foreign.items[id] |= module->is_foreign;
    return id;
}

frame_id assembler_add_frame(struct assembler *assembler, struct location location)
{
    struct profile *profile = assembler->profile;
    if (!location.module)
        return profile_add_marker(profile, quality_meanings[location.offset].marker);
    if (location.module->jit)
        return jit_naming_frame(&assembler->jit, profile, location, assembler->stack_time);
    size_t id = location.module->unwind.id, known_frames = profile->frames.count;
    VECTOR_COVER(&assembler->module_ids, id + 1);
    if (!assembler->module_ids.items[id])
        assembler->module_ids.items[id] = add_module(assembler, location.module);
    frame_id frame = profile_add_frame(
        profile, (struct frame){.offset = location.offset, .module = assembler->module_ids.items[id]});
    if (frame == known_frames)
        VECTOR_PUSH(&assembler->naming, {location.module, location.offset, false});
    return frame;
}

static stack_id change_lane(struct assembler *assembler, struct batch_stack entry,
                            const location_vector *locations, size_t first)
{
    struct profile *profile = assembler->profile;
    stack_id *previous = &assembler->previous_stacks.items[entry.thread * LANE_COUNT + entry.lane],
             stack = *previous;
    assembler->stack_time = entry.time;
    for (uint32_t i = 0; i < entry.change.popped; i++)
        stack = profile->stacks.items[stack].parent;
    for (uint32_t i = 0; i < entry.change.pushed; i++)
        stack =
            profile_add_stack(profile, stack, assembler_add_frame(assembler, locations->items[first + i]));
    return *previous = stack;
}

static void add_other_stacks(struct assembler *assembler, const struct batch *batch)
{
    size_t used = 0;
    assembler->stack_ids.count = 0;
    VECTOR_PUSH(&assembler->stack_ids, 0);
    VECTOR_EACH (entry, &batch->stacks) {
        VECTOR_COVER(&assembler->memos, (size_t)entry->memo + 1);
        stack_id *stack = &assembler->memos.items[entry->memo];
        if (entry->lane != LANE_COUNT)
            *stack = change_lane(assembler, *entry, &batch->stack_locations, used);
        VECTOR_PUSH(&assembler->stack_ids, *stack);
        used += entry->change.pushed;
    }
}

static stack_id add_stack(struct assembler *assembler, const struct batch_sample *entry,
                          const location_vector *locations, size_t first)
{
    struct profile *profile = assembler->profile;
    struct batch_stack change = {entry->sample.thread, entry->lane, entry->change, 0, entry->sample.time};
    stack_id stack = change_lane(assembler, change, locations, first);
    if (!entry->innermost)
        return stack;

    u32_vector *frames = &assembler->moved_frames;
    for (frames->count = 0; frames->count < entry->innermost; stack = profile->stacks.items[stack].parent)
        VECTOR_PUSH(frames, profile->stacks.items[stack].frame);
    for (stack = profile_add_root(profile, entry->sample.quality); frames->count;)
        stack = profile_add_stack(profile, stack, frames->items[--frames->count]);
    return stack;
}

void assembler_add(struct assembler *assembler, const struct batch *batch)
{
    struct profile *profile = assembler->profile;
    add_tasks(assembler, batch);
    jit_naming_listen(&assembler->jit, profile, batch);
    size_t used = 0;
    VECTOR_EACH (entry, &batch->samples) {
        struct sample sample = entry->sample;
        sample.time = MAX(sample.time - assembler->start, 0);
        sample.measure += assembler->measure;
        sample.thread = assembler->thread_ids.items[sample.thread];
        if (quality_meanings[sample.quality].grade == GRADE_NOT_SAMPLED)
            sample.stack = profile_add_root(profile, sample.quality);
        else
            sample.stack = add_stack(assembler, entry, &batch->locations, used);
        used += entry->change.pushed;
        if (sample.quality == QUALITY_LOST)
            profile->lost += (uint64_t)sample_count(profile, &sample);
        VECTOR_PUSH(&assembler->samples, sample);
    }
    add_other_stacks(assembler, batch);
    assembler_add_activity(assembler, batch);
    assembler_add_zones(assembler, batch);
    jit_naming_attend(&assembler->jit, profile, batch);
    VECTOR_EACH (module, &batch->retired) {
        VECTOR_PUSH(&assembler->naming, {.module = *module, .is_retirement = true});
        if ((*module)->unwind.id < assembler->module_ids.count)
            assembler->module_ids.items[(*module)->unwind.id] = 0;
    }
    VECTOR_EACH (note, &batch->notes)
        profile_add_note(profile, "%s", *note);
    if (batch->lost_changes)
        profile_add_note(
            profile, "The kernel dropped news of processes and their code, so some stacks are broken and "
                     "some processes may be misnamed. This happens when wick is stopped or starved of CPU.");
}

bool *assembler_foreign_modules(const struct assembler *assembler, const struct copier *copier)
{
    const struct profile *profile = copier ? copier->to : assembler->profile;
    bool *is_foreign = NEW_ARRAY(bool, profile->modules.count);
    for (module_id id = 1; id < assembler->is_foreign.count; id++)
        is_foreign[copier ? copier->modules[id] : id] = assembler->is_foreign.items[id];
    // Processes share these modules.
    for (module_id id = 1; assembler->jit.has_foreign && id < profile->modules.count; id++)
        is_foreign[id] |= profile->modules.items[id].kind == CODE_JIT;
    return is_foreign;
}

static void forget_unnamed_locks(struct assembler *assembler)
{
    VECTOR_FREE(&assembler->unnamed_locks);
    index_free(&assembler->unnamed_lock_index);
}

void assembler_move(struct assembler *assembler, struct copier *copier)
{
    // The frames of open modules stay, which spares naming them again. They are no more than the code is.
    const struct profile *from = copier->from;
    AUTO_FREE bool *is_open = NEW_ARRAY(bool, from->modules.count);
    VECTOR_EACH (id, &assembler->module_ids) {
        is_open[*id] = *id != 0;
        *id = copier_module(copier, *id);
    }
    for (frame_id id = 1; id < from->frames.count; id++)
        if (is_open[from->frames.items[id].module])
            copier_frame(copier, id);
    VECTOR_EACH (id, &assembler->process_ids)
        *id = copier_process(copier, *id);
    VECTOR_EACH (id, &assembler->thread_ids)
        *id = copier_thread(copier, *id);
    VECTOR_EACH (id, &assembler->memos)
        *id = copier_stack(copier, *id);
    VECTOR_EACH (id, &assembler->previous_stacks)
        *id = copier_stack(copier, *id);
    VECTOR_EACH (sample, &assembler->samples)
        *sample = copier_sample(copier, *sample);
    VECTOR_EACH (id, &assembler->event_type_ids)
        *id = copier_event_type(copier, *id);
    copier_move_activity(copier, &assembler->activity);
    zone_assembly_move(&assembler->zones, copier);
    if (assembler->timeline)
        timeline_move(assembler->timeline, copier);
    forget_unnamed_locks(assembler);
    assembler->jit.renumberings++;
    bool *is_foreign = assembler_foreign_modules(assembler, copier);
    free(assembler->is_foreign.items);
    assembler->is_foreign.items = is_foreign;
    assembler->is_foreign.count = assembler->is_foreign.capacity = copier->to->modules.count;
}

void assembler_free(struct assembler *assembler)
{
    VECTOR_FREE(&assembler->process_ids);
    VECTOR_FREE(&assembler->thread_ids);
    VECTOR_FREE(&assembler->is_foreign);
    VECTOR_FREE(&assembler->samples);
    activity_free(&assembler->activity);
    zone_assembly_free(&assembler->zones);
    VECTOR_FREE(&assembler->event_type_ids);
    VECTOR_FREE(&assembler->stack_ids);
    forget_unnamed_locks(assembler);
    VECTOR_FREE(&assembler->naming);
    jit_naming_free(&assembler->jit);
    VECTOR_FREE(&assembler->module_ids);
    VECTOR_FREE(&assembler->previous_stacks);
    VECTOR_FREE(&assembler->memos);
    VECTOR_FREE(&assembler->moved_frames);
}
