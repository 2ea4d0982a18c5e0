// The kernel's performance monitoring units, as sysfs describes them in bus/event_source/devices. A unit's
// events and formats are read only when they are asked for. For one thread. $WICK_SYSFS stands in for /sys.
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct perf_event_attr;

enum pmu_kind {
    PMU_CORE,   // a CPU's own counters; a hybrid machine has one for each kind of core
    PMU_UNCORE, // shared by CPUs, and opened on those that it names
    PMU_OTHER,  // such as msr: it follows a task or a CPU anywhere
};

struct pmu {
    char *name;   // "uncore_imc_0"
    char *family; // without the instance's number: "uncore_imc"
    char *folder;
    uint32_t type;
    enum pmu_kind kind;
    u32_vector cpus; // where it may be opened; none for anywhere
};

// Zero is not loaded yet.
struct pmus {
    VECTOR(struct pmu) list; // by name; never moves once loaded
    size_t core_count;
    bool is_loaded;
};

void pmus_load(struct pmus *pmus); // does nothing the second time
void pmus_free(struct pmus *pmus);
// The first line of a file in devices/system, which the caller frees, or NULL.
MUST_USE char *pmus_read_system(const char *name);

// Whether `pattern` is its name or its family's, with or without "uncore_". Wildcards work.
bool pmu_is_named(const struct pmu *pmu, const char *pattern);
// The first line of the file FOLDER/NAME of the unit, which the caller frees, or NULL.
MUST_USE char *pmu_read(const struct pmu *pmu, const char *folder, const char *name);
// Appends the names in "events" or "format", in order. The caller owns them.
void pmu_list(const struct pmu *pmu, const char *folder, text_vector *names);
bool pmu_has_event(const struct pmu *pmu, const char *name);

// What the terms say besides the attributes. The caller frees `unit`, which may be NULL.
struct pmu_reading {
    char *unit;
    double scale;
};

// Sets the type and the configs from terms such as "cas_count_read" or "event=0x3c,inv".
MUST_USE struct error *pmu_encode(const struct pmu *pmu, const char *terms,
                                  struct perf_event_attr *attributes, struct pmu_reading *reading);
