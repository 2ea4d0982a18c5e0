// The inside of a file writer, for the files that write one type of chunk each. Such a chunk is written thus:
// file_begin_chunk; its rows, with the ids that the file_use_ functions give; file_write_waiting_rows; and
// then file_write_tables, or file_write_chunk with a body of its own in `packer`. Its rows are added to
// `new_work`.
#pragma once

#include "profile/file.h"
#include "profile/file_table.h"

#define IN_EARLIER_SEGMENT UINT32_MAX

// The segment's ids for the rows of one of the profile's tables.
struct local_ids {
    u32_vector local;   // by the profile's id: 0 if never written, or IN_EARLIER_SEGMENT
    u32_vector members; // the profile's ids, in the segment's order
};

struct written_task {
    uint32_t segment; // 0 if never written
    uint32_t os_id;
    uint32_t detail; // a thread's process, or a process's files
    string_id name;
};

// What the file last said of each process, or of each thread.
struct roster {
    VECTOR(struct written_task) written;
    size_t known, sweep; // the rows up to `known` were all written once
};

// The samples of one thread and one measure in a chunk, which are coded against each other.
struct lane {
    thread_id thread;
    uint16_t measure, cpu;
    uint64_t time, step;
};

struct file_writer {
    const struct profile *profile;
    byte_buffer *out;           // of the current call
    struct chunk_header header; // the next chunk's number, segment and times
    struct chunk_packer packer;
    struct table_writer tables[TABLE_KINDS];
    size_t waiting_work; // in `tables`

    bool in_segment;
    uint64_t new_work, repeated_work;
    struct local_ids numberings[TABLE_KINDS];
    u32_vector path; // rows on their way to being numbered, innermost first

    u32_vector unnamed_frames, renamed_frames;
    size_t frame_sweep;
    struct roster processes, threads;
    VECTOR(struct fact) facts;
    size_t notes, measures;
    int64_t duration;
    uint64_t lost;

    VECTOR(struct lane) lanes;
    struct index lane_index;
    VECTOR(int64_t) span_ends; // by thread, within a chunk
};

// Catches up with the profile, perhaps in a new segment. The chunk spans `first` to `last`, in nanoseconds.
void file_begin_chunk(struct file_writer *writer, int64_t first, int64_t last, byte_buffer *out);
// Writes the rows that were used, which must come before the chunk that uses them.
void file_write_waiting_rows(struct file_writer *writer);
// Writes a chunk of these tables and what `packer` holds, unless that makes no rows.
void file_write_tables(struct file_writer *writer, enum chunk_type type, enum table_kind first,
                       enum table_kind last);
void file_write_chunk(struct file_writer *writer, enum chunk_type type);
// These leave out what no written stack passes through.
void file_write_stamps(struct file_writer *writer);
void file_write_code(struct file_writer *writer);

// For a table of the run or of stacks. Returns the columns, for the caller to put one value in each.
struct column_writer *file_start_row(struct file_writer *writer, enum table_kind kind, bool repeated);
void file_put_text(struct file_writer *writer, struct column_writer *column, string_id id, bool repeated);

// Each of these returns the segment's id for a row, and writes the row if the segment lacks it.
uint32_t file_use_string(struct file_writer *writer, string_id id);
uint32_t file_use_site(struct file_writer *writer, site_id innermost);
uint32_t file_use_frame(struct file_writer *writer, frame_id id);
uint32_t file_use_stack(struct file_writer *writer, stack_id innermost);
// These write the row if it has changed, or if it is `needed` and the segment lacks it. Its number is its id.
void file_put_process(struct file_writer *writer, process_id id, bool needed);
void file_put_thread(struct file_writer *writer, thread_id id, bool needed);

// For a table of the chunk in hand, whose rows do not wait.
static inline struct column_writer *file_start_own_row(struct file_writer *writer, enum table_kind kind)
{
    writer->tables[kind].rows++;
    return writer->tables[kind].columns;
}

static inline uint32_t file_local_id(const struct file_writer *writer, enum table_kind kind, uint32_t id)
{
    return writer->numberings[kind].local.items[id];
}

static inline bool file_lacks(const struct file_writer *writer, enum table_kind kind, uint32_t id)
{
    uint32_t local = file_local_id(writer, kind, id);
    return id && (!local || local == IN_EARLIER_SEGMENT);
}
