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

    // Of the current chunk.
    u32_vector measures;
    VECTOR(struct loaded_lane) lanes;
};

// Returns false if the body is malformed. Its samples and numbered rows then count as lost.
bool file_loader_load(struct file_loader *loader, const struct chunk_header *header, struct bytes body);
void file_loader_free(struct file_loader *loader);
