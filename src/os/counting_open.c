// Opens the counters, and finds out for each event that fails whose fault it is.
#include "base/order.h"
#include "os/counting_state.h"

#include "base/buffer.h"
#include "os/count_refusal.h"
#include "os/machine.h"
#include "os/process_list.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_LEADER = -1, ATTACH_ATTEMPTS = 5 };

struct opener {
    struct counting *counting;
    const struct counter_event *events;
    VECTOR(struct counter_subject) subjects;
    int cgroup; // a descriptor, or -1
};

// A group, or one event outside any.
struct run {
    size_t first, end;
    bool is_one_group;      // for the kernel too; otherwise it has one for each PMU
    counter_vector leaders; // of the subject in hand; it does not own them
};

struct failure {
    int code; // 0 for none
    size_t event, part;
    struct counter_subject subject;
    bool had_leader;
};

static bool starts_at_exec(const struct opener *opener, struct counter_subject subject)
{
    return opener->counting->request.scope == COUNTING_COMMAND && subject.tid != EVERY_TASK;
}

static int open_counter(const struct opener *opener, struct perf_event_attr attributes,
                        struct counter_subject subject, int leader, bool in_cgroup)
{
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.precise_ip = 0;
    attributes.inherit = subject.tid != EVERY_TASK;
    attributes.disabled = leader == NO_LEADER;
    attributes.pinned = attributes.pinned && leader == NO_LEADER;
    attributes.enable_on_exec = leader == NO_LEADER && starts_at_exec(opener, subject);
    in_cgroup = in_cgroup && opener->cgroup >= 0;
    for (bool has_raised = false;; has_raised = true) {
        int fd =
            (int)syscall(SYS_perf_event_open, &attributes, in_cgroup ? opener->cgroup : subject.tid,
                         subject.cpu, leader, PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
        if (fd >= 0 || errno != EMFILE || has_raised)
            return fd;
        machine_raise_limits();
    }
}

// A software event that any user may open.
static int open_aid(const struct opener *opener, uint64_t config, struct counter_subject subject)
{
    struct perf_event_attr aid = {
        .size = sizeof aid, .type = PERF_TYPE_SOFTWARE, .config = config, .exclude_kernel = 1};
    return open_counter(opener, aid, subject, NO_LEADER, true);
}

static int open_part(const struct opener *opener, size_t place, size_t part_place,
                     struct counter_subject subject, int leader)
{
    const struct counter_event *event = &opener->events[place];
    const struct counter_part *part = &event->parts.items[part_place];
    struct counted_event *counted = &opener->counting->events[place];
    struct perf_event_attr attributes = part->attributes;
    bool is_shared = counter_part_is_uncore(part);
    if (!counted->lost_kernel) {
        int fd = open_counter(opener, attributes, subject, leader, !is_shared);
        bool has_user_half = !event->has_mode && event->nature != COUNTER_KERNEL_ONLY &&
                             (!part->pmu || part->pmu->kind == PMU_CORE);
        if (fd >= 0 || errno != EACCES || !has_user_half || counted->counters.count)
            return fd;
        counted->lost_kernel = true;
    }
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    return open_counter(opener, attributes, subject, leader, !is_shared);
}

static int find_leader(const struct run *run, const struct counter *member)
{
    VECTOR_EACH (leader, &run->leaders)
        if ((run->is_one_group || leader->pmu == member->pmu) && leader->subject.cpu == member->subject.cpu)
            return leader->fd;
    return NO_LEADER;
}

static struct failure add_counter(const struct opener *opener, struct run *run, size_t event, size_t part,
                                  struct counter_subject subject)
{
    struct counter counter = {.subject = subject,
                              .pmu = opener->events[event].parts.items[part].pmu,
                              .starts_at_exec = starts_at_exec(opener, subject)};
    int leader = find_leader(run, &counter);
    counter.is_switched = leader == NO_LEADER;
    counter.fd = open_part(opener, event, part, subject, leader);
    if (counter.fd < 0) // a thread may have ended
        return (struct failure){errno == ESRCH ? 0 : errno, event, part, subject, leader != NO_LEADER};
    VECTOR_PUSH(&opener->counting->events[event].counters, counter);
    if (counter.is_switched)
        VECTOR_PUSH(&run->leaders, counter);
    return (struct failure){0};
}

// Without a subject, it opens the uncore parts, on their own CPUs.
static struct failure add_counters(const struct opener *opener, struct run *run,
                                   const struct counter_subject *subject)
{
    struct failure failure = {0};
    run->leaders.count = 0;
    for (size_t event = run->first; event < run->end; event++) {
        const struct counted_event *counted = &opener->counting->events[event];
        for (size_t i = 0; i < opener->events[event].parts.count && !counted->status && !failure.code; i++) {
            const struct counter_part *part = &opener->events[event].parts.items[i];
            if (counter_part_is_uncore(part))
                for (size_t cpu = 0; !subject && cpu < part->pmu->cpus.count && !failure.code; cpu++)
                    failure =
                        add_counter(opener, run, event, i,
                                    (struct counter_subject){EVERY_TASK, (int)part->pmu->cpus.items[cpu]});
            else if (subject && !u32_vector_has(&counted->dropped_parts, (uint32_t)i) &&
                     (subject->cpu == EVERY_CPU || counter_part_takes_cpu(part, (uint32_t)subject->cpu)))
                failure = add_counter(opener, run, event, i, *subject);
        }
    }
    return failure;
}

static char *group_text(const struct opener *opener, const struct run *run)
{
    byte_buffer text = {0};
    for (size_t i = run->first; i < run->end; i++)
        buffer_format(&text, "%c%s", i == run->first ? '{' : ',', opener->events[i].name);
    buffer_append(&text, "}", sizeof "}");
    return (char *)text.items;
}

static void set_remark(struct counted_event *counted, enum count_status status, char *remark)
{
    free(counted->remark);
    counted->remark = remark;
    counted->status = status;
}

static void blame_group(const struct opener *opener, const struct run *run, size_t misfit)
{
    AUTO_FREE char *group = group_text(opener, run);
    for (size_t i = run->first; i < run->end; i++)
        if (!opener->counting->events[i].status)
            set_remark(
                &opener->counting->events[i], COUNT_NOT_COUNTED,
                text_format("the group %s is too large for the counters: %s does not fit; split the group",
                            group, opener->events[misfit].name));
}

static void blame_event(const struct opener *opener, struct failure failure)
{
    const struct counter_event *event = &opener->events[failure.event];
    struct counted_event *counted = &opener->counting->events[failure.event];
    const struct counter_part *part = &event->parts.items[failure.part];
    const struct pmu *pmu = part->pmu;
    char *remark;
    enum count_status status = count_refusal(opener->counting->request.events, event, failure.code, &remark);
    set_remark(counted, status, remark);
    if (status == COUNT_NOT_SUPPORTED && pmu && pmu->kind == PMU_CORE && !count_needs_slots(part) &&
        counted->dropped_parts.count + 1 < event->parts.count) {
        VECTOR_PUSH(&counted->dropped_parts, (uint32_t)failure.part);
        set_remark(counted, COUNT_MADE, text_format("leaves out the cores of %s, which lack it", pmu->name));
    }
}

// Takes one event, part or group out of the running, so that trying again gets further.
static struct error *assign_blame(const struct opener *opener, const struct run *run, struct failure failure)
{
    if (failure.code == EMFILE || failure.code == ENFILE)
        return error_hint(error_os(failure.code, "opening a counter for each event, thread and CPU"),
                          "Count fewer events, or raise the limit: ulimit -Hn");
    for (size_t i = run->first; i < run->end; i++)
        counters_close(&opener->counting->events[i].counters);
    int alone =
        failure.had_leader ? open_part(opener, failure.event, failure.part, failure.subject, NO_LEADER) : -1;
    if (alone >= 0) {
        close(alone);
        blame_group(opener, run, failure.event);
        return NULL;
    }
    if (!counter_event_is_uncore(&opener->events[failure.event])) {
        int clock = open_aid(opener, PERF_COUNT_SW_TASK_CLOCK, failure.subject);
        if (clock < 0 && errno != ESRCH)
            return count_refusal_of_all(&opener->counting->request, errno);
        if (clock >= 0)
            close(clock);
    }
    blame_event(opener, failure);
    return NULL;
}

// The kernel's groups hold events of one hardware PMU, and any software ones.
static bool fits_one_group(const struct opener *opener, const struct run *run)
{
    bool is_hybrid = opener->counting->request.events->pmus.core_count > 1;
    for (size_t i = run->first; i < run->end; i++)
        VECTOR_EACH (part, &opener->events[i].parts)
            if (counter_part_is_uncore(part) || (is_hybrid && part->pmu && part->pmu->kind == PMU_CORE))
                return false;
    return true;
}

static bool may_wait_for_counters(const struct opener *opener, const struct run *run, size_t event)
{
    for (size_t i = run->first; i < run->end; i++) {
        const counter_vector *counters = &opener->counting->events[i].counters;
        if ((run->is_one_group || i == event) && counters->count && counters->items->pmu &&
            counters->items->pmu->kind == PMU_CORE)
            return true;
    }
    return false;
}

static void describe_opened(const struct opener *opener, const struct run *run, size_t place)
{
    const struct counting *counting = opener->counting;
    const struct counter_event *event = &opener->events[place];
    struct counted_event *counted = &counting->events[place];
    bool misses_cores =
        event->parts.count - counted->dropped_parts.count < counting->request.events->pmus.core_count;
    counted->needs_clocks =
        counting->request.scope != COUNTING_CPUS && may_wait_for_counters(opener, run, place) &&
        (counting->is_split || (misses_cores && counting->request.events->pmus.core_count > 1));
    if (!counted->status && !counted->counters.count)
        set_remark(counted, COUNT_NOT_COUNTED,
                   text_copy("the chosen CPUs lack it, or the process has ended"));
    if (!counted->status && counter_event_is_uncore(event) &&
        (counting->request.scope != COUNTING_CPUS || counting->request.cgroup ||
         counting->request.cpus->count))
        set_remark(counted, COUNT_MADE,
                   text_copy("counts for the whole machine, since all CPUs share its unit"));
    const struct pmu *first = counted->counters.count ? counted->counters.items->pmu : NULL;
    if (misses_cores && !counted->remark && event->parts.count == 1 && first && first->kind == PMU_CORE)
        set_remark(counted, COUNT_MADE, text_format("covers only the cores of %s", first->name));
    if (!counted->status && event->nature == COUNTER_CLOCK && event->has_mode)
        set_remark(counted, COUNT_MADE,
                   text_copy("includes both modes, since the kernel's clocks ignore the modifier"));
    if (event->group && !counted->starved_remark) {
        AUTO_FREE char *group = group_text(opener, run);
        counted->starved_remark = text_format("the group %s never had all its counters at once, so it may be "
                                              "too large for those that are free; split the group",
                                              group);
    }
}

static struct error *open_run(const struct opener *opener, struct run *run)
{
    run->is_one_group = fits_one_group(opener, run);
    for (;;) {
        struct failure failure = add_counters(opener, run, NULL);
        for (size_t i = 0; i < opener->subjects.count && !failure.code; i++)
            failure = add_counters(opener, run, &opener->subjects.items[i]);
        if (!failure.code)
            break;
        TRY(assign_blame(opener, run, failure));
    }
    for (size_t i = run->first; i < run->end; i++)
        describe_opened(opener, run, i);
    return NULL;
}

static struct error *add_aid(const struct opener *opener, uint64_t config, struct counter_subject subject,
                             counter_vector *aids)
{
    int fd = open_aid(opener, config, subject);
    if (fd < 0)
        return errno == ESRCH ? NULL : count_refusal_of_all(&opener->counting->request, errno);
    VECTOR_PUSH(aids, {fd, subject, .is_switched = true, .starts_at_exec = starts_at_exec(opener, subject)});
    return NULL;
}

static struct error *open_aids(const struct opener *opener, bool needs_clocks)
{
    struct counting *counting = opener->counting;
    VECTOR_EACH (tid, &counting->threads) {
        for (size_t i = 0; needs_clocks && i < counting->cpus.count; i++)
            TRY(add_aid(opener, PERF_COUNT_SW_TASK_CLOCK,
                        (struct counter_subject){(int)*tid, (int)counting->cpus.items[i]},
                        &counting->clocks));
        if (counting->request.scope == COUNTING_COMMAND)
            TRY(add_aid(opener, PERF_COUNT_SW_PAGE_FAULTS, (struct counter_subject){(int)*tid, EVERY_CPU},
                        &counting->witnesses));
    }
    return NULL;
}

static void list_subjects(struct opener *opener)
{
    const struct counting *counting = opener->counting;
    opener->subjects.count = 0;
    if (counting->request.scope == COUNTING_CPUS)
        VECTOR_EACH (cpu, &counting->cpus)
            VECTOR_PUSH(&opener->subjects, {EVERY_TASK, (int)*cpu});
    VECTOR_EACH (tid, &counting->threads)
        for (size_t i = 0; i < (counting->is_split ? counting->cpus.count : 1); i++)
            VECTOR_PUSH(&opener->subjects,
                        {(int)*tid, counting->is_split ? (int)counting->cpus.items[i] : EVERY_CPU});
}

static struct error *open_all(struct opener *opener)
{
    list_subjects(opener);
    size_t count = opener->counting->request.events->list.count;
    bool needs_clocks = false;
    for (size_t first = 0; first < count;) {
        struct run run = {.first = first, .end = first + 1};
        while (run.end < count && opener->events[first].group &&
               opener->events[run.end].group == opener->events[first].group)
            run.end++;
        struct error *error = open_run(opener, &run);
        VECTOR_FREE(&run.leaders);
        TRY(error);
        for (; first < run.end; first++)
            needs_clocks |= opener->counting->events[first].needs_clocks;
    }
    return open_aids(opener, needs_clocks);
}

// Lists the threads anew, and says whether there is one that was not there before.
static bool find_new_threads(struct counting *counting)
{
    u32_vector threads = {0}, *known = &counting->threads;
    VECTOR_EACH (pid, counting->request.pids)
        if (counting->request.scope == COUNTING_COMMAND)
            VECTOR_PUSH(&threads, *pid);
        else
            process_list_threads(*pid, &threads);
    VECTOR_SORT(&threads, compare_u32);
    bool has_new = false;
    VECTOR_EACH (tid, &threads)
        has_new |= !known->count || !bsearch(tid, known->items, known->count, sizeof *tid, compare_u32);
    VECTOR_FREE(known);
    *known = threads;
    return has_new;
}

// A thread that began meanwhile may or may not have inherited the counters, and nothing tells which.
static struct error *attach(struct opener *opener)
{
    struct counting *counting = opener->counting;
    find_new_threads(counting);
    for (int attempt = 0; attempt < ATTACH_ATTEMPTS; attempt++) {
        if (attempt) {
            counting_close_counters(counting);
            find_new_threads(counting);
        }
        TRY(open_all(opener));
        counting->may_miss_threads = find_new_threads(counting);
        if (!counting->may_miss_threads)
            break;
    }
    return NULL;
}

static void rule_out(const struct counter_event *event, struct counted_event *counted)
{
    if (!event->parts.count)
        set_remark(counted, COUNT_NOT_SUPPORTED, text_copy("this machine has no such unit"));
    else if (event->nature == COUNTER_KERNEL_ONLY && event->parts.items->attributes.exclude_kernel)
        set_remark(counted, COUNT_NOT_SUPPORTED,
                   text_copy("it happens only in the kernel, which the modifier leaves out"));
}

static struct counting *counting_create(const struct counting_request *request)
{
    static const u32_vector all;
    struct counting *counting = NEW(struct counting);
    counting->request = *request;
    counting->request.cpus = request->cpus ? request->cpus : &all;
    counting->events = NEW_ARRAY(struct counted_event, request->events->list.count);
    for (size_t i = 0; i < request->events->list.count; i++)
        rule_out(&request->events->list.items[i], &counting->events[i]);
    VECTOR_EACH (cpu, counting->request.cpus)
        VECTOR_PUSH(&counting->cpus, *cpu);
    counting->is_split = request->scope != COUNTING_CPUS && (request->by_cpu || counting->cpus.count);
    if (!counting->cpus.count)
        machine_online_cpus(&counting->cpus);
    return counting;
}

struct error *counting_open(const struct counting_request *request, struct counting **out)
{
    int cgroup = request->cgroup ? open(request->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (request->cgroup && cgroup < 0)
        return error_os(errno, "opening %s", request->cgroup);
    struct opener opener = {counting_create(request), request->events->list.items, .cgroup = cgroup};
    struct error *error = request->scope == COUNTING_CPUS ? open_all(&opener) : attach(&opener);
    VECTOR_FREE(&opener.subjects);
    if (cgroup >= 0)
        close(cgroup);
    if (error)
        counting_close(opener.counting);
    else
        *out = opener.counting;
    return error;
}
