#include "os/pmus.h"

#include "os/machine.h"

#include <dirent.h>
#include <fnmatch.h>

#define UNCORE_PREFIX "uncore_"

static char *read_value(const char *root, const char *folder, const char *name)
{
    AUTO_FREE char *path = text_format("%s/%s/%s", root, folder, name);
    char *line = machine_read_line(path);
    if (line)
        line[strcspn(line, "\n")] = '\0';
    return line;
}

static const char *sysfs_root(void)
{
    const char *root = secure_getenv("WICK_SYSFS");
    return root ? root : "/sys";
}

char *pmu_read(const struct pmu *pmu, const char *folder, const char *name)
{
    return read_value(pmu->folder, folder, name);
}

char *pmus_read_system(const char *name)
{
    return read_value(sysfs_root(), "devices/system", name);
}

static int is_name(const struct dirent *entry)
{
    static const char *const others[] = {".*", "*.scale", "*.unit", "*.per-pkg", "*.snapshot"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (fnmatch(others[i], entry->d_name, 0) == 0)
            return false;
    return true;
}

static void list_folder(const char *path, text_vector *names)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_name, versionsort);
    for (int i = 0; i < count; i++) {
        VECTOR_PUSH(names, text_copy(entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
}

void pmu_list(const struct pmu *pmu, const char *folder, text_vector *names)
{
    AUTO_FREE char *path = text_format("%s/%s", pmu->folder, folder);
    list_folder(path, names);
}

// Instances end in a number, or in their address as arm_dmc620_10008c000 does. amd_df ends in neither.
static char *family_of(const char *name)
{
    const char *last = strrchr(name, '_');
    bool is_instance = last && !last[1 + strspn(last + 1, "0123456789abcdef")] && strpbrk(last, "0123456789");
    return is_instance ? text_format("%.*s", (int)(last - name), name) : text_copy(name);
}

static void describe(struct pmu *pmu)
{
    AUTO_FREE char *cores = pmu_read(pmu, ".", "cpus");
    bool is_core = cores || strcmp(pmu->name, "cpu") == 0;
    AUTO_FREE char *readers = is_core ? NULL : pmu_read(pmu, ".", "cpumask");
    pmu->family = is_core ? text_copy(pmu->name) : family_of(pmu->name);
    // Older drivers of the DMC-620 name no CPU, and move an event to theirs.
    if (!readers && strcmp(pmu->family, "arm_dmc620") == 0)
        readers = text_copy("0");
    pmu->kind = is_core ? PMU_CORE : readers ? PMU_UNCORE : PMU_OTHER;
    if (cores || readers)
        machine_parse_cpus(cores ? cores : readers, &pmu->cpus);
}

static void pmu_free(struct pmu *pmu)
{
    free(pmu->name);
    free(pmu->family);
    free(pmu->folder);
    VECTOR_FREE(&pmu->cpus);
}

// These have syntax of their own, and every file that is not read shortens the start.
static bool is_built_in(const char *name)
{
    return fnmatch("@(software|tracepoint|breakpoint|[ku]probe)", name, FNM_EXTMATCH) == 0;
}

static void add_pmu(struct pmus *pmus, const char *devices, const char *name)
{
    struct pmu pmu = {.name = text_copy(name), .folder = text_format("%s/%s", devices, name)};
    AUTO_FREE char *type = pmu_read(&pmu, ".", "type");
    if (type) {
        pmu.type = (uint32_t)strtoul(type, NULL, 10);
        describe(&pmu);
    }
    bool is_offline = pmu.kind != PMU_OTHER && !pmu.cpus.count && strcmp(name, "cpu") != 0;
    if (!type || is_offline) {
        pmu_free(&pmu);
        return;
    }
    pmus->core_count += pmu.kind == PMU_CORE;
    VECTOR_PUSH(&pmus->list, pmu);
}

void pmus_load(struct pmus *pmus)
{
    if (pmus->is_loaded)
        return;
    pmus->is_loaded = true;
    AUTO_FREE char *devices = text_format("%s/bus/event_source/devices", sysfs_root());
    text_vector names = {0};
    list_folder(devices, &names);
    VECTOR_EACH (name, &names)
        if (!is_built_in(*name))
            add_pmu(pmus, devices, *name);
    VECTOR_FREE_ALL(&names);
}

void pmus_free(struct pmus *pmus)
{
    VECTOR_EACH (pmu, &pmus->list)
        pmu_free(pmu);
    VECTOR_FREE(&pmus->list);
    *pmus = (struct pmus){0};
}

static bool matches(const char *pattern, const char *name)
{
    size_t prefix = strlen(UNCORE_PREFIX);
    return fnmatch(pattern, name, 0) == 0 ||
           (strncmp(name, UNCORE_PREFIX, prefix) == 0 && fnmatch(pattern, name + prefix, 0) == 0);
}

bool pmu_is_named(const struct pmu *pmu, const char *pattern)
{
    return matches(pattern, pmu->name) || matches(pattern, pmu->family);
}
