// Finds the programs that have rings, takes them on, and finds the threads of their rings.
#include "ingest/client_state.h"
#include "os/clock.h"
#include "os/machine.h"
#include "os/process_list.h"
#include "os/task_state.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

// A process is searched less often as it ages, but never stops being: it may load the library at any time.
#define FIRST_SEARCH_INTERVAL (4 * MILLISECOND)
#define LONGEST_SEARCH_INTERVAL (250 * MILLISECOND)
#define SEARCH_TURN (200 * MICROSECOND)
// A search that was only preempted looks costly, and a program waits to be found for half a second at most.
#define LONGEST_REST (40 * MILLISECOND)
#define PROMISE_LIFE SECOND // after which a recorder that has not come for its memory is taken to be dead
enum {
    REST_PER_SEARCH_TIME = 100,
    INTERVAL_GROWTH = 4,
    FEW_STEPS = 2,
    MANY_STEPS = 8,
    MOST_ADMISSIONS = 32,
    MOST_NOTES = 12,
    MOST_CLIENTS = 1 << 13,
    FIRST_STAND_IN = 1 << 30
};

static struct client *find_client(const struct clients *clients, uint64_t inode)
{
    VECTOR_EACH (client, &clients->all)
        if ((*client)->file.inode == inode)
            return *client;
    return NULL;
}

static char *name_of(const struct shared_header *header)
{
    return text_format("%.*s", (int)sizeof header->name - 1, header->name);
}

void client_switch_on(const struct client_plan *plan, struct shared_header *header)
{
    snprintf(header->socket, sizeof header->socket, "%s", plan->place.folder ? plan->place.socket_path : "");
    snprintf(header->stack_names, sizeof header->stack_names, "%s", plan->stack_names);
    header->mode = plan->mode;
}

// What its rings hold is from an earlier recording.
static void skip_old_records(struct clients *clients, struct client *client)
{
    for (struct ring_reader *reader; (reader = client_add_reader(clients, client));) {
        uint64_t tail = reader->ring->tail;
        reader->tail = (uint32_t)tail < RING_WORDS ? tail : 0;
        reader->dropped = reader->ring->dropped;
        reader->is_old = reader->ring->state == RING_OWNED;
        ring_skip(reader);
    }
    client->homeless = client->file.header->homeless;
}

// The ptrace sampler finds out about an exec later than the new program's first zones come.
static void catch_up_with_exec(struct clients *clients, uint32_t pid)
{
    struct ingest *ingest = clients->ingest;
    const struct task_process *process = tasks_find_process(&ingest->tasks, pid);
    if (ingest->will_replace || !process || clients->is_reading)
        return;
    AUTO_FREE char *name = process_executable_name(pid, true);
    bool has_execed = name && strcmp(name, process->name) != 0;
    VECTOR_EACH (client, &clients->all)
        has_execed |= name && (*client)->process == process->number &&
                      !shared_file_is_held(&(*client)->file, pid) &&
                      (*client)->file.header->fd == clients->newest_fd;
    clients->is_exec_certain = has_execed;
    if (has_execed)
        ingest_exec(ingest, (struct event_origin){clock_now(), pid, pid, NO_CPU}, name);
    clients->is_exec_certain = false;
}

bool clients_should_tell_of(struct clients *clients, const struct shared_file *file)
{
    VECTOR_EACH (inode, &clients->told)
        if (*inode == file->inode)
            return false;
    if (clients->told.count == MOST_NOTES)
        return false;
    VECTOR_PUSH(&clients->told, file->inode);
    return true;
}

static bool claim(struct clients *clients, uint32_t pid, const struct shared_file *file, bool is_ours)
{
    const struct shared_header *header = file->header;
    uint32_t version = header->version;
    if (version != SHARED_VERSION) {
        if (clients_should_tell_of(clients, file))
            ingest_note(clients->ingest,
                        "The zones of process %u were not recorded: its libwick has layout version %u, and "
                        "this wick reads version %d. Record it with a newer wick.",
                        pid, version, SHARED_VERSION);
        return false;
    }
    bool is_spoken_for = header->is_promised && !is_ours && header->birth > clock_now() - PROMISE_LIFE;
    clients->faults.has_unread_rings |= clients->all.count == MOST_CLIENTS;
    if (is_spoken_for || clients->all.count == MOST_CLIENTS)
        return false;
    if (!is_ours && clients_must_spare(clients, pid, file))
        return false;
    if (shared_file_claim(file))
        return true;
    AUTO_FREE char *name = name_of(header);
    if (clients_should_tell_of(clients, file))
        ingest_note(clients->ingest,
                    "The zones of %s were not recorded, since another wick is recording them.", name);
    return false;
}

void clients_open_place(struct clients *clients)
{
    struct client_plan *plan = clients->plan;
    if (!plan->place.folder && !plan->problem && !clients->is_stopped)
        error_free(meeting_place_open(&plan->place));
}

// A child holds its parent's memory until it execs or is recorded. Returns whether this is such a one.
static bool meet_child(struct clients *clients, uint32_t pid, uint32_t inner, const struct shared_file *file)
{
    const struct shared_header *header = file->header;
    clients->has_met_file = true;
    if (!inner || inner == header->pid)
        return false;
    if (header->version == SHARED_VERSION && shared_invitation_is_awaited(&header->invitation, inner))
        clients_invite(clients, pid, inner, file);
    else
        clients->has_met_inherited = true;
    return true;
}

// Takes `fd`.
static void take_on(struct clients *clients, uint32_t pid, int fd)
{
    struct shared_file file;
    if (fd < 0 || !shared_file_open(fd, &file))
        return;
    uint32_t inner = process_inner_id(pid);
    bool is_inherited = meet_child(clients, pid, inner, &file);
    struct client *known = find_client(clients, file.inode);
    struct shared_header *header = file.header;
    struct client_plan *plan = clients->plan;
    bool is_ours = header->is_promised && header->promised_mode == plan->mode;
    if (known || is_inherited || !claim(clients, pid, &file, is_ours)) {
        shared_file_close(&file);
        if (known)
            shared_file_claim(&known->file);
        return;
    }
    AUTO_FREE char *name = name_of(header);
    clients->newest_fd = header->fd;
    catch_up_with_exec(clients, pid);
    struct client *client = NEW(struct client);
    *client = (struct client){.file = file, .pid = pid, .is_contained = (inner ? inner : header->pid) != pid};
    if (clients->clock.is_slow && process_of_thread(pid))
        client->tick_offset = machine_clock_offset_of(pid) - machine_clock_offset();
    VECTOR_PUSH(&clients->all, client);
    if (!is_ours)
        skip_old_records(clients, client);
    if (!is_ours && header->birth > clients->start && clients_should_tell_of(clients, &file))
        ingest_note(
            clients->ingest,
            "The first zones of %s may be missing: it started without $%s, so wick had to search for it.",
            name, RECORDER_VARIABLE);
    clients_open_place(clients);
    clients->question_time = clock_now();
    header->is_code_known = clients->ingest->will_replace != NULL;
    header->is_promised = false;
    if (clients->is_stopped)
        header->mode = 0;
    else
        client_switch_on(plan, header);
}

void clients_admit(struct clients *clients, bool is_thorough)
{
    uint32_t pid;
    for (int count = 0, fd; count < (is_thorough ? MOST_CLIENTS : MOST_ADMISSIONS) &&
                            (fd = meeting_place_take(&clients->plan->place, &pid)) >= 0;
         count++)
        if (pid)
            take_on(clients, pid, fd);
        else
            close(fd); // it is outside wick's PID namespace
}

// Returns whether there are more descriptors to look at.
static bool search_process(struct clients *clients, struct client_search *search, int steps)
{
    do {
        uint64_t inode;
        int number = shared_file_search(search->pid, &search->next_fd, &inode);
        const struct client *known = number >= 0 ? find_client(clients, inode) : NULL;
        if (number >= 0 && !known)
            take_on(clients, search->pid, shared_file_reach(search->pid, number));
        else if (known && known->pid != search->pid)
            meet_child(clients, search->pid, process_inner_id(search->pid), &known->file);
    } while (search->next_fd && --steps);
    return search->next_fd;
}

static void search_first(struct clients *clients, uint32_t pid)
{
    struct client_search search = {.pid = pid};
    size_t before = clients->all.count;
    clients->has_met_inherited = clients->has_met_file = false;
    if (search_process(clients, &search, MANY_STEPS) || clients->all.count != before)
        return;
    if (clients->has_met_inherited) {
        ingest_note(clients->ingest,
                    "The zones of process %u may be missing, since it was not made by libc's fork. Record "
                    "its parent too.",
                    pid);
        return;
    }
    if (clients->has_met_file)
        return;
    // A daemon may have closed all its descriptors.
    bool is_there;
    int fd = shared_file_reach_mapped(pid, &is_there);
    if (fd < 0 && is_there)
        ingest_note(
            clients->ingest,
            "The zones of process %u were not recorded, since it has closed libwick's descriptor. Attach as "
            "root, or start it with wick record.",
            pid);
    take_on(clients, pid, fd);
}

int64_t clients_search(struct clients *clients, int64_t now)
{
    if (now < clients->search_time)
        return clients->search_time;
    int64_t began = clock_now(), next = now + LONGEST_SEARCH_INTERVAL;
    if (clients->first_pids.count) {
        search_first(clients, clients->first_pids.items[--clients->first_pids.count]);
        return now;
    }
    const struct task_table *processes = &clients->ingest->tasks.processes;
    for (size_t left = processes->entries.count; left--;) {
        clients->search_place = (clients->search_place + 1) % processes->entries.count;
        const struct task_process *process = processes->entries.items[clients->search_place].task;
        if (!process || process->has_no_executable)
            continue;
        VECTOR_COVER(&clients->searches, (size_t)process->number + 1);
        struct client_search *search = &clients->searches.items[process->number];
        if (search->pid != process->pid)
            *search =
                (struct client_search){process->pid, 0, now + FIRST_SEARCH_INTERVAL, FIRST_SEARCH_INTERVAL};
        if (search->time <= now) {
            bool has_more = search_process(clients, search, FEW_STEPS);
            search->interval = MIN(INTERVAL_GROWTH * search->interval, LONGEST_SEARCH_INTERVAL);
            search->time = has_more ? now : now + search->interval;
            if (clock_now() - began > SEARCH_TURN)
                left = 0, next = now;
        }
        next = MIN(next, search->time);
    }
    // It comes back for processes that are new when something else wakes the thread.
    int64_t rest = MIN((clock_now() - began) * REST_PER_SEARCH_TIME, LONGEST_REST);
    clients->search_time = now + MAX(rest, FIRST_SEARCH_INTERVAL);
    next = MAX(next, now + MIN(SEARCH_DELAY_PERIODS * clients->ingest->period, LONGEST_SEARCH_DELAY));
    return MAX(next, clients->search_time);
}

bool thread_is_gone(uint32_t pid, uint32_t tid)
{
    return tid >= FIRST_STAND_IN || (tgkill((pid_t)pid, (pid_t)tid, 0) != 0 && errno != EPERM);
}

uint32_t client_outer_id(struct client *client, uint32_t inner)
{
    if (inner == client->file.header->pid)
        return client->pid;
    VECTOR_EACH (pair, &client->ids)
        if (pair->inner == inner && process_inner_id(pair->outer) == inner)
            return pair->outer;
    // The threads are listed in the order of their births, so those that are known come in their old order.
    u32_vector tids = {0};
    process_list_threads(client->pid, &tids);
    typeof(client->ids) old = client->ids;
    client->ids = (typeof(client->ids)){0};
    size_t place = 0;
    uint32_t found = 0;
    VECTOR_EACH (tid, &tids) {
        while (place < old.count && old.items[place].outer != *tid)
            place++;
        struct id_pair pair = {place < old.count ? old.items[place].inner : process_inner_id(*tid), *tid};
        VECTOR_PUSH(&client->ids, pair);
        found = pair.inner == inner ? *tid : found;
    }
    VECTOR_EACH (pair, &old)
        found = !found && pair->inner == inner ? pair->outer : found;
    VECTOR_FREE(&old);
    VECTOR_FREE(&tids);
    return found;
}

struct task_thread *client_find_thread(struct clients *clients, struct ring_reader *reader, int64_t time)
{
    struct client *client = reader->client;
    struct tasks *tasks = &clients->ingest->tasks;
    uint32_t tid = client->is_contained ? client_outer_id(client, reader->ring->tid) : reader->ring->tid;
    struct task_thread *thread = tasks_find_thread(tasks, tid);
    reader->is_watched = !thread || !clients->ingest->will_replace;
    if (thread && thread->process->pid == client->pid)
        return thread;
    // The program's word is not taken for a thread that is another's.
    if (thread || !tid || tid >= FIRST_STAND_IN ||
        (thread_is_gone(client->pid, tid) && process_of_thread(tid))) {
        tid = FIRST_STAND_IN + clients->stand_ins++ % FIRST_STAND_IN;
        reader->is_watched = true;
    }
    bool is_new_process = !tasks_find_process(tasks, client->pid);
    thread = ingest_thread_of(clients->ingest, (struct event_origin){time, client->pid, tid, NO_CPU});
    if (!thread_is_gone(client->pid, tid))
        return thread;
    AUTO_FREE char *process_name = name_of(client->file.header);
    AUTO_FREE char *thread_name = text_format("%.*s", PROCESS_NAME_SIZE - 1, reader->ring->name);
    if (is_new_process && thread->process->has_no_executable)
        tasks_rename_process(tasks, thread->process, process_name);
    if (*thread_name) // a spare ring has none
        tasks_rename_thread(tasks, thread, thread_name);
    return thread;
}
