// Puts the events of an ETW trace's providers, and the kernel's own, in the profile, with their zones.
#pragma once

#include "import/etl_schemas.h"
#include "import/etl_stacks.h"

// Zero, but for the stacks, the schemas' profile and what the zones need, is empty. It borrows from the
// records.
struct etl_events {
    struct etl_stacks *stacks;
    struct etl_schemas schemas;
    struct event_zones zones;
    struct timed_ranges files; // by the kernel's key
    VECTOR(struct bytes) file_names;
    VECTOR(size_t) last_of_runtime; // by thread: the position, plus one, of the .NET runtime's last event
    uint32_t focus;                 // the life of the process that has it
    uint64_t raw, misfits;
};

// For the role ETL_FILE_NAME.
void etl_events_learn_file(struct etl_events *events, const struct etl_record *record);
// For any record that is to be an event, in the order of time, once `files` is finished.
void etl_events_add(struct etl_events *events, const struct etl_record *record);
void etl_events_finish(struct etl_events *events);
void etl_events_free(struct etl_events *events);
