#include "import/perf_jit.h"

#include "ingest/jit_follower.h"
#include "os/clock.h"
#include "os/map_file.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

// From the start of a program to perf's first sample of it, or from perf's last sample to its last write.
#define LONGEST_ENDING (10 * SECOND)

static bool has_recording_clock(const struct perf_header *header)
{
    const struct perf_event_attr *first = header->events.count ? &header->events.items->attributes : NULL;
    return first && first->use_clockid && first->clockid == RECORDING_CLOCK;
}

// Takes `fd`. Returns whether it told of any code.
static bool read_file(const struct perf_jit *jit, struct jit_process *process, int fd, const char *path)
{
    struct jit_file file = {.listener = jit_listener_for(process),
                            .earliest = JIT_ALWAYS,
                            .latest = JIT_NEVER,
                            .has_other_clock = !has_recording_clock(jit->binaries->header)};
    struct stat status = {0};
    fstat(fd, &status);
    uint8_t piece[64 * KIB];
    for (ssize_t size; !jit_file_is_too_large(&file, (uint64_t)status.st_size) &&
                       (size = read(fd, piece, sizeof piece)) > 0;)
        jit_file_read(&file, (struct bytes){piece, (size_t)size});
    close(fd);
    jit_file_conclude(&file, process, path, file.last_time ? file.last_time : JIT_NEVER);
    jit_file_free(&file);
    return file.code_count;
}

// Returns NULL if the file can be that of the recorded process, or else why not.
static const char *check_dates(const struct perf_jit *jit, const struct jit_process *process, int fd)
{
    const struct perf_header *header = jit->binaries->header;
    int64_t written = jit->binaries->written;
    struct file_dates dates = map_file_dates(fd);
    if (written && dates.birth > written + LONGEST_ENDING)
        return "it was made after the recording";
    if (!process->start_time)
        return NULL;
    // The recording saw the program start, so what was last written before that is not the program's.
    int64_t duration = MAX(header->duration, process->hub->event->time - process->start_time);
    return written && dates.change < written - duration - LONGEST_ENDING ? "it is older than the recording"
                                                                         : NULL;
}

static bool try_folder(const struct perf_jit *jit, struct jit_process *process, const char *folder,
                       size_t length, const char *name)
{
    AUTO_FREE char *path = text_format("%.*s/%s", (int)length, folder, name);
    int fd = file_root_open(NULL, path);
    return fd >= 0 && read_file(jit, process, fd, path);
}

// A copy that the user has put in a folder of --symbols is taken on trust.
static bool find_file(const struct perf_jit *jit, struct jit_process *process, const char *path, bool is_dump)
{
    const char *name = strrchr(path, '/') + 1;
    VECTOR_EACH (folder, jit->binaries->paths)
        if (try_folder(jit, process, *folder, strlen(*folder), name))
            return true;
    const struct perf_header *header = jit->binaries->header;
    if (header->host && !perf_header_is_from_here(header))
        return false;
    struct stat recording = {.st_uid = geteuid()};
    if (jit->path)
        stat(jit->path, &recording);
    // A process has pointed to its dump, but anyone can have put a map in /tmp.
    struct stat dump;
    uid_t user = is_dump && stat(path, &dump) == 0 ? dump.st_uid : recording.st_uid;
    struct map_file found = map_file_open_plain(NULL, path, user ? user : geteuid());
    const char *refusal = found.fd >= 0 ? check_dates(jit, process, found.fd) : found.refusal;
    if (found.fd >= 0 && !refusal)
        return read_file(jit, process, found.fd, path);
    if (found.fd >= 0)
        close(found.fd);
    if (refusal)
        jit_note(process,
                 "%s was not used, since %s. If it is the right one, name its folder with --symbols.", path,
                 refusal);
    return false;
}

static void find(void *context, struct jit_process *process, const char *path)
{
    struct perf_jit *jit = context;
    VECTOR_COVER(&jit->processes, (size_t)process->serial + 1);
    struct searched_process *searched = &jit->processes.items[process->serial];
    if (!searched->process)
        searched->process = jit_process_share(process);
    if (path && !searched->has_dump)
        searched->has_dump = find_file(jit, process, path, true);
}

void perf_jit_start(struct perf_jit *jit, struct ingest *ingest)
{
    ingest_jit_hub(ingest)->finder = (struct jit_file_finder){find, jit};
}

// A map holds what the last program with that pid wrote, so only that one gets it.
void perf_jit_finish(struct perf_jit *jit, struct assembler *assembler)
{
    struct index pids = {0};
    for (size_t serial = jit->processes.count; serial--;) {
        const struct searched_process *searched = &jit->processes.items[serial];
        struct jit_process *process = searched->process;
        if (!process)
            continue;
        bool is_last = true;
        INDEX_PROBE (slot, &pids, hash_u64(process->pid))
            is_last &= jit->processes.items[slot->id].process->pid != process->pid;
        if (!is_last)
            continue;
        index_add(&pids, hash_u64(process->pid), (uint32_t)serial);
        AUTO_FREE char *path = text_format("/tmp/perf-%" PRIu32 ".map", process->pid);
        if (!searched->has_dump)
            find_file(jit, process, path, false);
    }
    index_free(&pids);
    jit_naming_review(&assembler->jit, assembler->profile);
}

void perf_jit_free(struct perf_jit *jit)
{
    VECTOR_EACH (searched, &jit->processes)
        jit_process_release(searched->process);
    VECTOR_FREE(&jit->processes);
}
