#include "record/target_search.h"

#include "base/buffer.h"
#include "os/cgroup.h"
#include "os/machine.h"
#include "os/process_list.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LISTED = 20, MOST_NAMED = 4, LISTED_COMMAND_SIZE = 64, SHORT_ID_LENGTH = 12 };

static struct error *check_proc(void)
{
    if (process_ids_match_proc())
        return NULL;
    return error_hint(error_new(ERROR_UNSUPPORTED, "/proc does not show the processes of this PID namespace"),
                      "Mount one that does, as unshare --mount-proc and nsenter --mount would.");
}

static char *name_of_user(uid_t user)
{
    const struct passwd *entry = getpwuid(user);
    return entry ? text_copy(entry->pw_name) : text_format("%u", user);
}

static char *name_of_process(uint32_t pid)
{
    char *name = process_executable_name(process_live_thread(pid), true), kept[PROCESS_NAME_SIZE];
    return name ? name : text_copy(process_read_name(pid, kept) ? kept : "process");
}

static struct error *no_such_process(const char *pid)
{
    return error_hint(error_new(ERROR_NOT_FOUND, "there is no process %s", pid),
                      "It has ended, or the id is that of another PID namespace: a container's process has "
                      "another one on the host.\n'ps ax' lists the processes.");
}

static struct error *not_ours(uint32_t pid, uid_t owner)
{
    AUTO_FREE char *name = name_of_process(pid);
    AUTO_FREE char *user = name_of_user(owner);
    const char *cure = geteuid() ? "Run wick with sudo." : "In a container, add: --cap-add SYS_PTRACE";
    if (owner != geteuid())
        return error_hint(error_new(ERROR_UNSUPPORTED, "%s (%" PRIu32 ") belongs to the user %s, not to you",
                                    name, pid, user),
                          "%s", cure);
    return error_hint(error_new(ERROR_UNSUPPORTED, "%s (%" PRIu32 ") is closed to its own user", name, pid),
                      "It is setuid, has changed its user or group, has capabilities, or has asked not to "
                      "be dumped.\n%s",
                      cure);
}

static struct error *add_process(uint32_t id, const char *word, struct record_target *target)
{
    struct process_status status;
    if (!process_read_status(id, &status))
        return no_such_process(word);
    if (status.has_ended)
        return error_hint(error_new(ERROR_NOT_FOUND, "process %s has ended", word),
                          "It is listed only until its parent notices.");
    if (status.pid == (uint32_t)getpid())
        return error_new(ERROR_USAGE, "process %s is this wick, which does not record itself", word);
    if (!process_is_open_to_us(process_live_thread(status.pid)))
        return not_ours(status.pid, status.user);
    if (status.pid != id)
        VECTOR_PUSH(&target->remarks, text_format("%" PRIu32 " is a thread of process %" PRIu32
                                                  ", all of which is recorded. To "
                                                  "see that thread alone: wick report --thread %" PRIu32,
                                                  id, status.pid, id));
    if (!u32_vector_has(&target->pids, status.pid))
        VECTOR_PUSH(&target->pids, status.pid);
    return NULL;
}

static void print_pids(byte_buffer *text, const u32_vector *pids)
{
    VECTOR_EACH (pid, pids)
        buffer_format(text, "%s%" PRIu32, pid == pids->items ? "" : ",", *pid);
}

static struct error *ambiguous_name(const char *name, const u32_vector *pids)
{
    CLEANUP(buffer_free) byte_buffer list = {0};
    for (size_t i = 0; i < MIN(pids->count, MOST_LISTED); i++) {
        struct process_status status = {0};
        process_read_status(pids->items[i], &status);
        AUTO_FREE char *user = name_of_user(status.user);
        AUTO_FREE char *line = process_command_line(pids->items[i], LISTED_COMMAND_SIZE);
        buffer_format(&list, "%7" PRIu32 "  %-10s %s\n", pids->items[i], user, line);
    }
    if (pids->count > MOST_LISTED)
        buffer_format(&list, "and %zu more\n", pids->count - MOST_LISTED);
    buffer_text(&list, "Choose one, or record them all: -p ");
    print_pids(&list, pids);
    return error_hint(error_new(ERROR_USAGE, "%zu processes are named %s", pids->count, name), "%.*s",
                      (int)list.count, list.items);
}

static struct error *add_named(const char *name, struct record_target *target)
{
    u32_vector pids = {0};
    process_list_all(&pids);
    size_t kept = 0;
    VECTOR_EACH (pid, &pids)
        if (*pid != (uint32_t)getpid() && process_is_named(*pid, name) && process_live_thread(*pid))
            pids.items[kept++] = *pid;
    pids.count = kept;
    struct error *error =
        kept == 1 ? add_process(pids.items[0], name, target)
        : kept    ? ambiguous_name(name, &pids)
                  : error_hint(error_new(ERROR_NOT_FOUND, "no process is named %s", name),
                               "A name is that of the program's file, whole and without its folder. "
                                  "'ps ax' lists the processes.");
    VECTOR_FREE(&pids);
    return error;
}

static struct error *add_word(const char *word, struct record_target *target)
{
    if (word[strspn(word, "0123456789")])
        return add_named(word, target);
    unsigned long long id = strtoull(word, NULL, 10);
    return id > INT32_MAX ? no_such_process(word) : add_process((uint32_t)id, word, target);
}

// A server's first process often does nothing but wait for its workers.
static void mention_children(struct record_target *target)
{
    u32_vector children = {0}, all = {0};
    VECTOR_EACH (pid, &target->pids) {
        process_list_children(*pid, &children);
        VECTOR_PUSH(&all, *pid);
    }
    VECTOR_EACH (child, &children)
        if (*child != (uint32_t)getpid() && !u32_vector_has(&all, *child) && process_live_thread(*child))
            VECTOR_PUSH(&all, *child);
    if (all.count > target->pids.count) {
        CLEANUP(buffer_free) byte_buffer list = {0};
        print_pids(&list, &all);
        VECTOR_PUSH(&target->remarks,
                    text_format("Child processes that already run are not recorded. To include them: -p %.*s",
                                (int)list.count, list.items));
    }
    VECTOR_FREE(&children);
    VECTOR_FREE(&all);
}

static char *name_processes(const u32_vector *pids)
{
    byte_buffer text = {0};
    for (size_t i = 0; i < MIN(pids->count, MOST_NAMED); i++) {
        AUTO_FREE char *name = name_of_process(pids->items[i]);
        buffer_format(&text, "%s%s (%" PRIu32 ")", i ? ", " : "", name, pids->items[i]);
    }
    if (pids->count > MOST_NAMED)
        buffer_format(&text, " and %zu more", pids->count - MOST_NAMED);
    VECTOR_PUSH(&text, 0);
    return (char *)text.items;
}

struct error *target_find_processes(const text_vector *words, struct record_target *target)
{
    target->kind = TARGET_PROCESSES;
    TRY(check_proc());
    VECTOR_EACH (list, words) {
        AUTO_FREE char *copy = text_copy(*list);
        // pidof and pgrep put white space between ids, but a name may have it inside.
        const char *separators = copy[strspn(copy, "0123456789, \n")] ? "," : ", \n";
        for (char *rest = copy, *word; (word = strsep(&rest, separators));)
            if (*word)
                TRY(add_word(word, target));
    }
    if (!target->pids.count)
        return error_new(ERROR_USAGE, "--pid needs the id or the name of a process");
    mention_children(target);
    target->name = name_processes(&target->pids);
    return NULL;
}

struct error *target_find_system(struct record_target *target)
{
    target->kind = TARGET_SYSTEM;
    target->name = text_copy(process_sees_every_task() ? "the whole system" : "this PID namespace");
    return check_proc();
}

struct error *target_find_cgroup(const char *path, struct record_target *target)
{
    target->kind = TARGET_CGROUP;
    if (!*path) // as from an unset variable; it would be the whole system
        return error_new(ERROR_USAGE, "--cgroup needs a path");
    TRY(check_proc());
    AUTO_FREE char *hierarchy = NULL;
    TRY(cgroup_hierarchy(&hierarchy));
    AUTO_FREE char *inside = text_format("%s/%s", hierarchy, path + (*path == '/'));
    struct stat top, status;
    if (stat(hierarchy, &top) != 0)
        return error_os(errno, "%s", hierarchy);
    const char *const candidates[] = {path, inside};
    for (size_t i = 0; i < COUNT_OF(candidates) && !target->cgroup; i++)
        if (stat(candidates[i], &status) == 0 && S_ISDIR(status.st_mode) && status.st_dev == top.st_dev)
            target->cgroup = text_copy(candidates[i]);
    if (!target->cgroup)
        return error_hint(error_new(ERROR_NOT_FOUND, "there is no cgroup %s under %s", path, hierarchy),
                          "The kernel samples only the cgroups of that hierarchy. 'cat /proc/PID/cgroup' "
                          "shows those of a process.");
    target->name = text_format("cgroup %s", path);
    return NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static int shown_length(const struct container *container)
{
    return container->id[strspn(container->id, "0123456789abcdef")] ? INT16_MAX : SHORT_ID_LENGTH;
}

// Lists those whose ids start with `start`.
static struct error *list_containers(struct error *error, const container_vector *containers,
                                     const char *start)
{
    CLEANUP(buffer_free) byte_buffer list = {0};
    size_t count = 0;
    VECTOR_EACH (container, containers) {
        if (!starts_with(container->id, start) || ++count > MOST_LISTED)
            continue;
        uint32_t pid = cgroup_any_process(container->folder);
        AUTO_FREE char *line = pid ? process_command_line(pid, LISTED_COMMAND_SIZE) : text_copy("(empty)");
        buffer_format(&list, "%-12.*s  %s\n", shown_length(container), container->id, line);
    }
    if (count > MOST_LISTED)
        buffer_format(&list, "and %zu more\n", count - MOST_LISTED);
    return error_hint(error,
                      "%s%.*sGive the id, not the name, as 'docker ps' or 'crictl ps' shows it, or use "
                      "--cgroup.",
                      count ? "" : "No container is running here.\n", (int)list.count,
                      count ? (const char *)list.items : "");
}

struct error *target_find_container(const char *id, struct record_target *target)
{
    target->kind = TARGET_CGROUP;
    const char *scheme = strstr(id, "://"); // Kubernetes shows containerd://ID
    id = scheme ? scheme + 3 : id;
    if (!*id)
        return error_new(ERROR_USAGE, "--container needs an id");
    TRY(check_proc());
    AUTO_FREE char *hierarchy = NULL;
    TRY(cgroup_hierarchy(&hierarchy));
    CLEANUP(containers_free) container_vector containers = {0};
    cgroup_list_containers(hierarchy, &containers);
    const struct container *found = NULL, *equal = NULL;
    size_t count = 0, equal_count = 0;
    VECTOR_EACH (container, &containers) {
        if (starts_with(container->id, id) && ++count)
            found = container;
        if (strcmp(container->id, id) == 0 && ++equal_count)
            equal = container;
    }
    if (!count)
        return list_containers(error_new(ERROR_NOT_FOUND, "no container's id starts with %s", id),
                               &containers, "");
    if (count > 1 && equal_count != 1)
        return list_containers(error_new(ERROR_USAGE, "the ids of %zu containers start with %s", count, id),
                               &containers, id);
    found = equal ? equal : found;
    target->cgroup = text_copy(found->folder);
    target->name = text_format("container %.*s", shown_length(found), found->id);
    return NULL;
}

struct error *target_choose_cpus(const char *list, struct record_target *target)
{
    u32_vector chosen = {0}, online = {0};
    machine_online_cpus(&online);
    struct error *error = NULL;
    if (!machine_parse_cpus(list, &chosen))
        error = error_hint(error_new(ERROR_USAGE, "'%s' is not a list of CPUs", list),
                           "write it as 3, 0,2 or 0-3,8");
    for (size_t i = 0; i < chosen.count && !error; i++)
        if (!u32_vector_has(&online, chosen.items[i]))
            error = error_hint(
                error_new(ERROR_NOT_FOUND, "CPU %" PRIu32 " is offline or does not exist", chosen.items[i]),
                "'lscpu' lists the CPUs that are online.");
    VECTOR_EACH (cpu, &online)
        if (u32_vector_has(&chosen, *cpu))
            VECTOR_PUSH(&target->cpus, *cpu);
    target->cpu_list = list;
    VECTOR_FREE(&chosen);
    VECTOR_FREE(&online);
    return error;
}
