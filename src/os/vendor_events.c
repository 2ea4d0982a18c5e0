#include "os/vendor_events.h"

#include "os/shared_library.h"

#include <perfmon/pfmlib_perf_event.h>

#define FUNCTIONS(X)        \
    X(pfm_, initialize)     \
    X(pfm_, get_pmu_info)   \
    X(pfm_, get_event_next) \
    X(pfm_, get_event_info) X(pfm_, get_event_attr_info) X(pfm_, get_os_event_encoding)

// The installed library may know more units than the header that wick was built with.
enum { MOST_UNITS = 4096 };

static struct {
    FUNCTIONS(SHARED_FUNCTION)
} library;

static bool load(void)
{
    static bool was_tried, is_loaded;
    if (!was_tried)
        is_loaded =
            SHARED_LIBRARY_LOAD(&library, "libpfm.so.4", FUNCTIONS) && library.initialize() == PFM_SUCCESS;
    was_tried = true;
    return is_loaded;
}

// Moves `*id` on to the next unit that this machine has. The library's copy of the kernel's events is none.
static bool next_unit(int *id, pfm_pmu_info_t *unit)
{
    while (load() && ++*id < MOST_UNITS) {
        *unit = (pfm_pmu_info_t){.size = sizeof *unit};
        if (library.get_pmu_info((pfm_pmu_t)*id, unit) == PFM_SUCCESS && unit->is_present &&
            (unit->type == PFM_PMU_TYPE_CORE || unit->type == PFM_PMU_TYPE_UNCORE))
            return true;
    }
    return false;
}

static void encode(const char *name, vendor_encodings *encodings)
{
    struct perf_event_attr found = {.size = sizeof found};
    pfm_perf_encode_arg_t request = {.attr = &found, .size = sizeof request};
    if (library.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS)
        return;
    VECTOR_EACH (earlier, encodings)
        if (earlier->type == found.type) // Intel's architectural events repeat those of the model
            return;
    VECTOR_PUSH(encodings, {.type = found.type,
                            .config = found.config,
                            .config1 = found.config1,
                            .config2 = found.config2,
                            .exclude_user = found.exclude_user,
                            .exclude_kernel = found.exclude_kernel});
}

static void encode_in_units(const char *name, bool in_default_ones, vendor_encodings *encodings)
{
    pfm_pmu_info_t unit;
    for (int id = 0; next_unit(&id, &unit);) {
        AUTO_FREE char *qualified = text_format("%s::%s", unit.name, name);
        if (unit.is_dfl == in_default_ones)
            encode(qualified, encodings);
    }
}

void vendor_events_encode(const char *name, vendor_encodings *encodings)
{
    if (strstr(name, "::") && load()) {
        encode(name, encodings);
        return;
    }
    encode_in_units(name, true, encodings);
    if (!encodings->count)
        encode_in_units(name, false, encodings);
}

// Returns false for an event of a later unit.
static bool visit_event(const pfm_pmu_info_t *unit, int index,
                        void (*visit)(void *context, const struct vendor_event *event), void *context)
{
    pfm_event_info_t info = {.size = sizeof info};
    if (library.get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS || info.pmu != unit->pmu)
        return false;
    struct vendor_event event = {info.name, info.desc, unit->type == PFM_PMU_TYPE_UNCORE};
    bool stands_alone = true, has_default = false;
    for (int i = 0; i < info.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (library.get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        stands_alone = false;
        has_default |= mask.is_dfl;
        AUTO_FREE char *name = text_format("%s:%s", info.name, mask.name);
        AUTO_FREE char *description = text_format("%s: %s", info.desc, mask.desc);
        visit(context, &(struct vendor_event){name, description, event.is_uncore});
    }
    if (stands_alone || has_default)
        visit(context, &event);
    return true;
}

void vendor_events_visit(void (*visit)(void *context, const struct vendor_event *event), void *context)
{
    pfm_pmu_info_t unit;
    for (int id = 0; next_unit(&id, &unit);)
        for (int index = unit.first_event; index >= 0 && visit_event(&unit, index, visit, context);)
            index = library.get_event_next(index);
}
