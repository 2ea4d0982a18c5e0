// One record of an ETL file: its several kinds of header, and what it is to the reader.
#pragma once

#include "provider/windows_values.h"

#define ETL_NO_ID UINT32_MAX
// The kernel's records are known by a group and an opcode.
#define ETL_HOOK(group, opcode) ((group) << 8 | (opcode))

enum etl_header { ETL_KERNEL, ETL_CLASSIC, ETL_MODERN, ETL_WPP };

// A record has a role other than ETL_EVENT only in a version whose layout is known.
enum etl_role {
    ETL_EVENT,
    ETL_BOOKKEEPING, // of the trace itself
    ETL_PROCESS,
    ETL_THREAD,
    ETL_THREAD_NAME,
    ETL_IMAGE,
    ETL_IMAGE_ID,
    ETL_VOLUME,
    ETL_FILE_NAME,
    ETL_EVENT_INFO,
    ETL_MANIFEST,     // a chunk of an EventSource's
    ETL_MANAGED_CODE, // an event of .NET about a method or a module, in any version
    ETL_INTERVAL,
    ETL_STACK,
    ETL_STACK_BY_KEY,
    ETL_KEY_DEFINITION,
    // These, and events, are what happened; the others only describe.
    ETL_TIMER_SAMPLE,
    ETL_COUNTER_SAMPLE,
    ETL_SWITCH,
    ETL_SWITCH_BATCH,
    ETL_READY,
    ETL_ROLE_COUNT
};

// The opcodes that processes, threads, images and providers have in common.
enum { ETL_START = 1, ETL_STOP = 2, ETL_FIRST_RUNDOWN = 3, ETL_LAST_RUNDOWN = 4 };

enum etl_extra {
    ETL_EXTRA_STACK_32 = 5,
    ETL_EXTRA_STACK_64 = 6,
    ETL_EXTRA_SCHEMA = 11,
    ETL_EXTRA_TRAITS = 12
};

struct etl_clock {
    uint64_t zero; // the stamp at `offset`
    int64_t offset;
    double tick; // in nanoseconds
};

static inline double etl_clock_exact_time(const struct etl_clock *clock, uint64_t stamp)
{
    return (double)(int64_t)(stamp - clock->zero) * clock->tick + (double)clock->offset;
}

// Nanoseconds from the start of the trace. What is stamped earlier counts as at the start.
static inline int64_t etl_clock_time(const struct etl_clock *clock, uint64_t stamp)
{
    double time = etl_clock_exact_time(clock, stamp);
    return time <= 0 ? 0 : time >= 0x1p60 ? INT64_C(1) << 60 : (int64_t)(time + 0.5);
}

// It borrows from the bytes of the file.
struct etl_record {
    struct bytes payload, extras;
    const uint8_t *provider, *activity; // GUIDs, or NULL where the header has none
    uint64_t stamp;
    uint32_t tid, pid; // or ETL_NO_ID
    uint16_t id;       // the kernel's hook, a classic event's opcode, or else the provider's number
    uint16_t version;
    uint8_t header, opcode, pointer_size;
    bool is_text; // its payload is one UTF-16 string

    // Set by etl_trace_record.
    const struct etl_clock *clock;
    int64_t time;
    uint16_t cpu;
    uint8_t role;
};

// Reads the record that `bytes` start with. Returns its size without padding, or 0 if no whole one is there.
size_t etl_record_read(struct bytes bytes, struct etl_record *out);
enum etl_role etl_record_role(const struct etl_record *record);
// Empty if the record has no such item.
struct bytes etl_record_extra(const struct etl_record *record, enum etl_extra wanted);

static inline uint64_t etl_take_pointer(struct cursor *payload, const struct etl_record *record)
{
    return cursor_sized(payload, record->pointer_size);
}
