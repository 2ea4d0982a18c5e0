// Adds the tables of a .wick file's chunks to a profile, and stands in for rows that were lost.
#pragma once

#include "profile/file_table.h"
#include "profile/profile.h"

// The profile's ids for numbers that hold throughout a file.
struct number_map {
    u32_vector numbers; // by the profile's id
    struct index index;
};

struct string_use {
    uint32_t fact, measure; // the row that has this key or name, plus one
    bool is_note;
};

struct loaded_lane {
    uint64_t time, step;
    thread_id thread;
    uint16_t measure, cpu;
};

// Set `profile` and leave the rest zero.
struct file_loader {
    struct profile *profile;

    // For the caller to keep up to date.
    bool after_damage;    // some of the file before this chunk is missing
    uint64_t file_offset; // of this chunk, which bounds the number of rows that can have been lost
    bool is_prefaulted;   // another thread is getting the pages for the samples

    uint64_t cut_samples; // whose stacks could not be read in full
    bool met_lost_rows;

    uint32_t segment;
    u32_vector ids[TABLE_KINDS]; // the profile's ids, by the segment's
    u32_vector stack_depths, site_depths;
    uint64_t skipped_rows;
    struct number_map processes, threads;
    VECTOR(struct string_use) string_uses;
    struct zone_loader *zones; // or NULL

    // Of the current chunk.
    u32_vector measures;
    VECTOR(struct loaded_lane) lanes;
    struct activity activity;
    VECTOR(struct span) span_classes;
    u64_vector span_ends; // by thread
    VECTOR(struct event_field) event_fields;
    size_t used_event_fields;
    u32_vector event_types, tracks;
    struct heap_page *heap_page;
};

// Returns false if the body is malformed. Its samples and numbered rows then count as lost.
bool file_loader_load(struct file_loader *loader, const struct chunk_header *header, struct bytes body);
void file_loader_free(struct file_loader *loader);

// For the files that read one type of chunk each. They return false for what is malformed.

#define ROW_LOST UINT32_MAX
#define DAMAGED_NAME "[damaged]"
// The profile's id for the column's next id of the segment, or ROW_LOST. Not for stacks.
uint32_t loader_get_row(struct file_loader *loader, enum table_kind kind, struct column_reader *column);
// A stack that was lost gets a stand-in, and `*quality` then says so.
stack_id loader_get_stack(struct file_loader *loader, struct column_reader *column, uint8_t *quality);
stack_id loader_find_stack(struct file_loader *loader, uint64_t local, uint8_t *quality);
// A string that was lost reads "[damaged]".
string_id loader_get_name(struct file_loader *loader, struct column_reader *column);
// By their numbers in the file. One whose row was lost gets a stand-in.
process_id loader_find_process(struct file_loader *loader, uint32_t number);
thread_id loader_find_thread(struct file_loader *loader, uint32_t number);

// A table of spans, events or values. Its rows reach the profile only if the whole chunk `is_sound`.
bool loader_load_activity(struct file_loader *loader, const struct chunk_header *header,
                          struct table_reader *table);
void loader_end_activity(struct file_loader *loader, bool is_sound);
// The same for the heap. The second also returns whether the chunk is sound.
bool loader_load_heap(struct file_loader *loader, struct table_reader *table);
bool loader_end_heap(struct file_loader *loader, const struct chunk_header *header, bool is_sound);
// One row each.
bool loader_load_stamp(struct file_loader *loader, struct column_reader *row);
bool loader_load_code(struct file_loader *loader, struct column_reader *row);
