// The two flags of a Java process that matter to its profile.
#include "os/task_state.h"
#include "runtimes/java.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

enum { MOST_FLAGS = 4096, ORIGIN_MASK = 15 };

struct flag {
    const char *name;
    uint64_t address; // of its value, or 0 if it was not found
    bool value, is_default;
};

static void find_flags(const struct hotspot_layout *layout, struct hotspot_memory *memory, struct flag *flags,
                       size_t wanted)
{
    size_t count = hotspot_fetch(memory, 0, layout->statics.flag_count);
    count = MIN(count, MOST_FLAGS);
    AUTO_FREE uint8_t *table = NEW_ARRAY(uint8_t, count * layout->sizes.flag + 1);
    if (!hotspot_read(memory, hotspot_fetch(memory, 0, layout->statics.flags), table,
                      count * layout->sizes.flag))
        return;
    for (size_t i = 0; i < count; i++) {
        struct bytes entry = {table + i * layout->sizes.flag, layout->sizes.flag};
        char name[32];
        hotspot_read_text(memory, hotspot_get(entry, layout->flag.name), name, sizeof name);
        uint64_t address = hotspot_get(entry, layout->flag.address);
        uint8_t value;
        for (struct flag *flag = flags; flag < flags + wanted; flag++)
            if (strcmp(name, flag->name) == 0 && hotspot_read(memory, address, &value, sizeof value))
                *flag = (struct flag){flag->name, address, value,
                                      !(hotspot_get(entry, layout->flag.origin) & ORIGIN_MASK)};
    }
}

// The file stays that of one program, even if the process starts another. Returns -1 for a program that has
// gained privileges, as by setuid: the addresses may be those that its predecessor chose.
static int open_for_writing(uint32_t pid)
{
    AUTO_FREE char *path = text_format("/proc/%u/mem", pid);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || (!task_auxiliary_value(pid, AT_SECURE) && task_auxiliary_value(pid, AT_PAGESZ)))
        return fd;
    close(fd);
    return -1;
}

// With DebugNonSafepoints the compilers record where every instruction came from, and their code stays the
// same. Java announces options that come from the environment, so it is set in the machine's memory.
bool java_settle_flags(struct runtime_process *process)
{
    struct java *java = process->state;
    int fd = process->request->is_launch ? open_for_writing(process->pid) : -1;
    struct flag flags[] = {{.name = "DebugNonSafepoints"}, {.name = "UsePerfData"}}, *places = flags,
                *counters = flags + 1;
    struct hotspot_memory memory = java_memory(&process->pid);
    AUTO_FREE struct hotspot_pages *pages = hotspot_pages_create(&memory);
    struct hotspot_memory paged = hotspot_paged(pages);
    find_flags(&java->layout, &paged, flags, COUNT_OF(flags));
    bool is_set_now = fd >= 0 && places->is_default && !places->value &&
                      pwrite(fd, &(bool){true}, 1, (off_t)places->address) == 1;
    if (fd >= 0)
        close(fd);
    java->lacks_counters = counters->address && !counters->value;
    runtime_describe(process, "%s, read from its memory%s", java->layout.release,
                     is_set_now ? "; wick turned on DebugNonSafepoints" : "");
    if (java->lacks_counters)
        timeline_note(
            process->timeline,
            "Java's GC pauses are not on the timeline, since it runs with -XX:-UsePerfData. "
            "-XX:+PerfDisableSharedMem leaves no file either, and keeps the counters that wick reads.");
    return places->value || is_set_now;
}
