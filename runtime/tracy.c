// The functions that Tracy's C header declares, as of Tracy 0.11 to 0.13, so that a program built with that
// header can be linked with libwick. Their names, arguments and structures are Tracy's ABI.
#include "heap_record.h"
#include "sites.h"
#include "stack_record.h"
#include "zones.h"

#include <stdlib.h>
#include <wick.h>

// Their declarations are in a header that wick's build does without. The tests link against it.
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr)

#define ENTRY PUBLIC __attribute__((noinline))
#define UNUSED __attribute__((unused))
#define ALIAS(name, target) PUBLIC typeof(target) name __attribute__((alias(#target)))

struct location {
    const char *name, *function, *file;
    uint32_t line, color;
};

struct context {
    uint32_t site;
    int32_t is_active;
};

static uint32_t site_of(const struct location *place)
{
    return place ? zone_find_site(place->name, place->function, place->file, place->line, place->color) : 0;
}

static inline __attribute__((always_inline)) struct context begin(const struct location *place, int32_t depth,
                                                                  int32_t is_active)
{
    if (!is_active || !ring_is_wanted())
        return (struct context){0, is_active};
    uint32_t site = site_of(place);
    if (depth > 0 || !zone_is_plain() || !zone_try_begin(site))
        zone_begin_from(site, depth > 0, CALL_SITE());
    return (struct context){site, true};
}

ENTRY struct context ___tracy_emit_zone_begin(const struct location *place, int32_t is_active)
{
    return begin(place, 0, is_active);
}

// Any depth gets the whole stack.
ENTRY struct context ___tracy_emit_zone_begin_callstack(const struct location *place, int32_t depth,
                                                        int32_t is_active)
{
    return begin(place, depth, is_active);
}

ENTRY void ___tracy_emit_zone_end(struct context zone)
{
    if (zone.is_active)
        zone_end(zone.site & ((1 << SITE_BITS) - 1));
}

// An allocated location is for one zone. It is 0, or a site's number above a set bit, or, once a program has
// made up so many names that the table takes no more, the address of one of these.
struct overflow {
    uint32_t site;
    size_t size; // of the whole name, so that the recorder knows of a cut
    char name[];
};

ENTRY uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_size,
                                          const char *function, size_t function_size, const char *name,
                                          size_t name_size, uint32_t color)
{
    if (!ring_is_wanted())
        return 0;
    struct site_parts parts = {{name, name_size}, {function, function_size}, {file, file_size}, line, color};
    uint32_t site = site_intern(&parts, true);
    if (site)
        return site << 1 | 1;
    KEEP_ERRNO;
    size_t size = name ? MIN(name_size, LONGEST_RECORD_TEXT) : 0;
    struct overflow *overflow = malloc(sizeof *overflow + size);
    if (!overflow)
        return 0;
    parts.name = (struct site_text){0};
    *overflow = (struct overflow){site_intern(&parts, false), name ? name_size : 0};
    if (size)
        memcpy(overflow->name, name, size);
    if (!overflow->site)
        zone_put_remark(REMARK_TOO_MANY_SITES);
    return (uintptr_t)overflow;
}

ENTRY uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_size, const char *function,
                                     size_t function_size, uint32_t color)
{
    return ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, NULL, 0, color);
}

static struct overflow *overflow_of(uint64_t location)
{
    return location & 1 ? NULL : (struct overflow *)location;
}

static struct context begin_allocated(uint64_t location, int32_t depth, int32_t is_active,
                                      struct call_site caller)
{
    struct overflow *overflow = overflow_of(location);
    uint32_t site = overflow ? overflow->site : (uint32_t)location >> 1 & ((1 << SITE_BITS) - 1);
    if (is_active && ring_is_wanted()) {
        zone_begin_from(site, depth > 0, caller);
        if (overflow && overflow->size)
            zone_put_text(RECORD_ZONE_NAME, overflow->name, overflow->size);
    }
    if (overflow)
        free(overflow);
    return (struct context){site, is_active};
}

ENTRY struct context ___tracy_emit_zone_begin_alloc(uint64_t location, int32_t is_active)
{
    return begin_allocated(location, 0, is_active, CALL_SITE());
}

ENTRY struct context ___tracy_emit_zone_begin_alloc_callstack(uint64_t location, int32_t depth,
                                                              int32_t is_active)
{
    return begin_allocated(location, depth, is_active, CALL_SITE());
}

ENTRY void ___tracy_emit_zone_text(struct context zone, const char *text, size_t size)
{
    if (zone.is_active && ring_is_wanted())
        zone_put_text(RECORD_ZONE_TEXT, text, size);
}

ENTRY void ___tracy_emit_zone_name(struct context zone, const char *text, size_t size)
{
    if (zone.is_active && ring_is_wanted())
        zone_put_text(RECORD_ZONE_NAME, text, size);
}

ENTRY void ___tracy_emit_zone_color(struct context zone, uint32_t color)
{
    if (zone.is_active)
        wick_zone_color(color);
}

ENTRY void ___tracy_emit_zone_value(struct context zone, uint64_t value)
{
    if (zone.is_active)
        wick_zone_value(value);
}

// Tracy's calls without a name are meant for the program's main allocator.
#define UNNAMED_POOL "tracy"

static inline __attribute__((always_inline)) void allocate(const char *pool, const void *block, size_t size)
{
    if (ring_is_wanted())
        heap_record_allocation(pool, block, size, CALL_SITE());
}

ENTRY void ___tracy_emit_memory_alloc(const void *block, size_t size)
{
    allocate(UNNAMED_POOL, block, size);
}

ENTRY void ___tracy_emit_memory_alloc_named(const void *block, size_t size, UNUSED int32_t is_secure,
                                            const char *pool)
{
    allocate(pool, block, size);
}

ENTRY void ___tracy_emit_memory_alloc_callstack_named(const void *block, size_t size, UNUSED int32_t depth,
                                                      UNUSED int32_t is_secure, const char *pool)
{
    allocate(pool, block, size);
}

ENTRY void ___tracy_emit_memory_free(const void *block)
{
    wick_free(UNNAMED_POOL, block);
}

ENTRY void ___tracy_emit_memory_free_named(const void *block, UNUSED int32_t is_secure, const char *pool)
{
    wick_free(pool, block);
}

ENTRY void ___tracy_emit_memory_free_callstack_named(const void *block, UNUSED int32_t depth,
                                                     UNUSED int32_t is_secure, const char *pool)
{
    wick_free(pool, block);
}

ENTRY void ___tracy_emit_memory_discard(const char *pool)
{
    wick_free_all(pool);
}

// Here and elsewhere, last arguments that wick has no use for are left out.
ALIAS(___tracy_emit_memory_alloc_callstack, ___tracy_emit_memory_alloc);
ALIAS(___tracy_emit_memory_free_callstack, ___tracy_emit_memory_free);
ALIAS(___tracy_emit_memory_discard_callstack, ___tracy_emit_memory_discard);

static inline __attribute__((always_inline)) void message(const char *text, size_t size, int32_t depth)
{
    if (!ring_is_wanted())
        return;
    size = !text ? 0 : size == SIZE_MAX ? strnlen(text, LONGEST_RECORD_TEXT + 1) : size;
    if (depth <= 0) {
        zone_put_text(RECORD_MESSAGE, text, size);
        return;
    }
    struct ring_record record =
        ring_reserve_with_stack(RECORD_MESSAGE_WITH_STACK, ring_text_words(size), CALL_SITE());
    if (record.words) {
        ring_write_text(record.words, text ? text : "", size);
        ring_commit(record);
    }
}

ENTRY void ___tracy_emit_message(const char *text, size_t size, int32_t depth)
{
    message(text, size, depth);
}

ENTRY void ___tracy_emit_messageL(const char *text, int32_t depth)
{
    message(text, SIZE_MAX, depth);
}

ENTRY void ___tracy_emit_messageC(const char *text, size_t size, UNUSED uint32_t color, int32_t depth)
{
    message(text, size, depth);
}

ENTRY void ___tracy_emit_messageLC(const char *text, UNUSED uint32_t color, int32_t depth)
{
    message(text, SIZE_MAX, depth);
}

ENTRY void ___tracy_emit_message_appinfo(const char *text, size_t size)
{
    message(text, size, 0);
}

ENTRY void ___tracy_emit_frame_mark(const char *series)
{
    wick_frame(series);
}

// Frames with gaps between them become tasks, known by their name's site.
ENTRY void ___tracy_emit_frame_mark_start(const char *series)
{
    if (!ring_is_wanted())
        return;
    uint32_t site = zone_find_site(series, NULL, NULL, 0, 0);
    ring_put(RECORD_TASK_BEGIN, (uint64_t[]){site, site}, 2, NULL, 0);
}

ENTRY void ___tracy_emit_frame_mark_end(const char *series)
{
    if (ring_is_wanted())
        wick_task_end(site_find(series, NULL, NULL, 0, 0));
}

enum { PLOT_FORMAT_MEMORY = 1 };
static const char *_Atomic plots_of_bytes[256]; // Tracy knows a plot by the address of its name

ENTRY void ___tracy_emit_plot_config(const char *name, int32_t format)
{
    for (size_t i = 0; format == PLOT_FORMAT_MEMORY && i < COUNT_OF(plots_of_bytes); i++) {
        const char *there = NULL;
        if (atomic_compare_exchange_strong(&plots_of_bytes[i], &there, name) || there == name)
            return;
    }
}

ENTRY void ___tracy_emit_plot(const char *name, double value)
{
    if (!ring_is_wanted())
        return;
    bool is_bytes = false;
    for (size_t i = 0; !is_bytes && i < COUNT_OF(plots_of_bytes) && plots_of_bytes[i]; i++)
        is_bytes = plots_of_bytes[i] == name;
    wick_plot(name, value, is_bytes ? WICK_BYTES : WICK_COUNT);
}

ENTRY void ___tracy_emit_plot_float(const char *name, float value)
{
    ___tracy_emit_plot(name, value);
}

ENTRY void ___tracy_emit_plot_int(const char *name, int64_t value)
{
    ___tracy_emit_plot(name, (double)value);
}

// It is announced once, which may be long before a recording, and so carries its own description.
struct lockable {
    const struct location *place;
    char *_Atomic name;
};

static void put_lock(enum record_type type, const struct lockable *lock)
{
    if (!lock || !ring_is_wanted())
        return;
    struct location place = lock->place ? *lock->place : (struct location){0};
    place.name = lock->name ? lock->name : place.name;
    zone_put_lock(type, lock, site_of(&place), false);
}

ENTRY struct lockable *___tracy_announce_lockable_ctx(const struct location *place)
{
    struct lockable *lock = calloc(1, sizeof *lock);
    if (lock)
        lock->place = place;
    return lock;
}

// A later name is passed over, since other threads may be reading the first.
ENTRY void ___tracy_custom_name_lockable_ctx(struct lockable *lock, const char *name, size_t size)
{
    char *copy = lock && name ? strndup(name, size) : NULL, *none = NULL;
    if (copy && !atomic_compare_exchange_strong(&lock->name, &none, copy))
        free(copy);
}

ENTRY void ___tracy_terminate_lockable_ctx(struct lockable *lock)
{
    if (lock)
        free(lock->name);
    free(lock);
}

// Says whether to call the next one, which must be so even if the recording only begins during the wait.
ENTRY int32_t ___tracy_before_lock_lockable_ctx(const struct lockable *lock)
{
    put_lock(RECORD_LOCK_WAIT, lock);
    return true;
}

ENTRY void ___tracy_after_lock_lockable_ctx(const struct lockable *lock)
{
    put_lock(RECORD_LOCK_TAKE, lock);
}

ENTRY void ___tracy_after_try_lock_lockable_ctx(const struct lockable *lock, int32_t is_acquired)
{
    if (is_acquired)
        put_lock(RECORD_LOCK_TAKE, lock);
}

ENTRY void ___tracy_after_unlock_lockable_ctx(const struct lockable *lock)
{
    wick_lock_released(lock);
}

ENTRY void ___tracy_set_thread_name(const char *name)
{
    wick_thread_name(name);
}

// Tracy knows a fiber by the address of its name.
ENTRY void ___tracy_fiber_enter(const char *name)
{
    if (!ring_is_wanted())
        return;
    size_t size = name ? strnlen(name, LONGEST_RECORD_TEXT + 1) : 0;
    struct ring_record record = ring_reserve(RECORD_FIBER_ENTER, ring_text_words(size) + 1);
    if (record.words) {
        ring_write_text(record.words, name ? name : "", size);
        record.words[ring_text_words(size)] = (uintptr_t)name;
        ring_commit(record);
    }
}

ENTRY void ___tracy_fiber_leave(void)
{
    wick_fiber_leave();
}

ENTRY int32_t ___tracy_connected(void)
{
    return wick_is_recording();
}

// wick has nothing to start or stop, and samples from outside.
ENTRY int32_t ___tracy_profiler_started(void)
{
    return true;
}

ENTRY void ___tracy_startup_profiler(void)
{
}

ALIAS(___tracy_begin_sampling_profiler, ___tracy_profiler_started);
ALIAS(___tracy_begin_sampling_profiling, ___tracy_profiler_started);
ALIAS(___tracy_end_sampling_profiler, ___tracy_startup_profiler);
ALIAS(___tracy_end_sampling_profiling, ___tracy_startup_profiler);
ALIAS(___tracy_shutdown_profiler, ___tracy_startup_profiler);
ALIAS(___tracy_mark_lockable_ctx, ___tracy_startup_profiler);

// What wick does not record, the profile says that it lacks.
ENTRY void ___tracy_emit_frame_image(void)
{
    zone_put_remark(REMARK_IMAGE);
}

ENTRY void ___tracy_emit_gpu_zone_begin(void)
{
    zone_put_remark(REMARK_GPU);
}

struct gpu_zone {
    uint64_t location, rest;
};

ENTRY void ___tracy_emit_gpu_zone_begin_alloc(struct gpu_zone zone)
{
    free(overflow_of(zone.location));
    zone_put_remark(REMARK_GPU);
}

#define GPU_ALIASES(name, target)            \
    ALIAS(___tracy_emit_gpu_##name, target); \
    ALIAS(___tracy_emit_gpu_##name##_serial, target)

ALIAS(___tracy_emit_gpu_zone_begin_serial, ___tracy_emit_gpu_zone_begin);
ALIAS(___tracy_emit_gpu_zone_begin_alloc_serial, ___tracy_emit_gpu_zone_begin_alloc);
GPU_ALIASES(zone_begin_callstack, ___tracy_emit_gpu_zone_begin);
GPU_ALIASES(zone_begin_alloc_callstack, ___tracy_emit_gpu_zone_begin_alloc);
GPU_ALIASES(zone_end, ___tracy_startup_profiler);
GPU_ALIASES(time, ___tracy_startup_profiler);
GPU_ALIASES(time_sync, ___tracy_startup_profiler);
GPU_ALIASES(new_context, ___tracy_startup_profiler);
GPU_ALIASES(context_name, ___tracy_startup_profiler);
GPU_ALIASES(calibration, ___tracy_startup_profiler);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr)
