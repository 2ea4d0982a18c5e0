#include "ingest/replay.h"

#include "ingest/ingest_jit.h"
#include "ingest/ingest_state.h"
#include "profile/builder.h"

struct ingest *replay_create(const struct unwind_cpu *cpu, struct binary_finder finder)
{
    struct ingest *ingest = ingest_create(cpu, 0);
    ingest->is_replay = true;
    ingest->modules.finder = finder;
    ingest->waits.shortage_time = INT64_MAX; // so no wait lacks its stack for being too short
    return ingest;
}

static struct location locate(const struct ingest *ingest, const struct task_process *process,
                              uint64_t address)
{
    const struct unwind_mapping *mapping = unwind_space_find(address_space_view(&process->space), address);
    return mapping ? ingest_locate(ingest, process, mapping, address)
                   : (struct location){ingest->modules.unknown, 0};
}

enum quality replay_take_chain(struct ingest *ingest, const struct raw_sample *raw)
{
    const struct raw_chain *chain = raw->chain;
    ingest_start_stack(ingest, chain->quality);
    const struct task_process *process = chain->count ? ingest_thread_of(ingest, raw->origin)->process : NULL;
    for (size_t i = chain->count; i--;)
        VECTOR_PUSH(&ingest->stack, locate(ingest, process, chain->addresses[i] - (i > 0)));
    ingest_append_kernel_frames(ingest, &ingest->stack, raw);
    return chain->quality;
}

void replay_sample(struct ingest *ingest, const struct raw_sample *raw, uint16_t measure, double weight)
{
    enum quality quality = ingest_walk_stack(ingest, raw);
    struct task_thread *thread = ingest_thread_of(ingest, raw->origin);
    // A counter runs a little before the record of a switch in, and after that of a switch out.
    if (!thread->states || thread->states->spell.state <= STATE_RUNNING)
        waits_note_sample(ingest, thread, raw->origin);
    ingest_add_walked(ingest, thread,
                      (struct sample){.time = raw->origin.time,
                                      .weight = weight,
                                      .thread = thread->number,
                                      .cpu = raw->origin.cpu,
                                      .measure = measure,
                                      .quality = (uint8_t)quality});
}

void replay_rename_program(struct ingest *ingest, struct event_origin origin, const char *name)
{
    address_space space = {0};
    address_space_copy(&space, &ingest_thread_of(ingest, origin)->process->space);
    ingest_exec(ingest, origin, name);
    ingest_thread_of(ingest, origin)->process->space = space;
}

uint32_t replay_pid_of(const struct ingest *ingest, uint32_t tid)
{
    const struct task_thread *thread = tasks_find_thread(&ingest->tasks, tid);
    return thread ? thread->process->pid : 0;
}

void replay_assemble(struct ingest *ingest, struct assembler *assembler)
{
    for (struct waits *waits = &ingest->waits; waits->active.count;) {
        struct thread_states *states = VECTOR_LAST(&waits->active);
        states_flush(ingest, states);
        states_deactivate(waits, states);
    }
    ingest_jit_pass_ended(ingest);
    ingest->batch.jit = ingest->jit;
    assembler_add(assembler, &ingest->batch);
    batch_clear(&ingest->batch);
    VECTOR_EACH (sample, &assembler->samples)
        VECTOR_PUSH(&assembler->profile->samples, *sample);
    assembler->samples.count = 0;
    profile_add_activity(assembler->profile, &assembler->activity);
    activity_clear(&assembler->activity);
}
