// What the files behind jit.h share.
#pragma once

#include "base/numbering.h"
#include "ingest/ingest.h"
#include "ingest/jit.h"
#include "ingest/live_code.h"
#include "symbol/jit_history.h"

// A location's offset is an address, or else a label with this bit.
#define JIT_LABEL_BIT (UINT64_C(1) << 63)

// A message from any thread. It holds its process and its code.
struct jit_news {
    struct jit_news *next;
    enum { NEWS_CODE, NEWS_MOVE, NEWS_LABEL, NEWS_PROMISE, NEWS_NOTE, NEWS_SEARCH } kind;
    struct jit_process *process;
    struct jit_entry entry; // a move has only its times, and its new `start`
    uint64_t number;        // a move's old start, or a label
    struct jit_promise *promise;
    char *text; // a note, or the path of a file
    struct file_root *root;
};

// Any thread posts, and one takes.
typedef _Atomic(struct jit_news *) jit_mailbox;

void jit_post(jit_mailbox *mailbox, struct jit_process *process, struct jit_news news);
// Returns a list, oldest first.
struct jit_news *jit_take_news(jit_mailbox *mailbox);
// Returns the next.
struct jit_news *jit_news_free(struct jit_news *news);
// The code that starts at `from` is at `to` from `time` on, and perhaps from `earliest`.
void jit_move_between(struct jit_process *process, int64_t earliest, int64_t time, uint64_t from,
                      uint64_t to);
void jit_news_apply(const struct jit_news *news, struct jit_history *history);
PRINTF(2, 3) void jit_note(struct jit_process *process, const char *format, ...);

struct jit_promise {
    _Atomic int64_t told_until;
    atomic_int holders; // its maker, and the main thread
};

// For a replay, which has no live process to find files by. `path` is a jitdump's, or NULL for the perf map.
struct jit_file_finder {
    void (*find)(void *context, struct jit_process *process, const char *path);
    void *context;
};

// What all the processes of one ingest share. Each of them holds it.
struct jit_hub {
    atomic_size_t holders;
    jit_mailbox for_naming, for_files;
    int wake_fd; // of the thread that reads files, or -1
    bool is_replay;
    struct jit_file_finder finder;

    // The recorder's own.
    struct jit_files *files;
    struct live_code live;
    struct known_rule *rules;
    const struct event_origin *event;
    VECTOR(struct jit_process *) lingering; // ended, but with frames in kept stacks; the hub's own references
    uint32_t process_count;
    int64_t next_wait; // for the thread that reads files
};

// Without unwind data, the walker needs only the latest news, to tell that code has just been replaced.
enum { JIT_MOST_VISITORS = 4, JIT_MOST_RECENT_CHANGES = 1 << 15 };

struct jit_process {
    struct code_module module; // first, so that a location's pointer is also this one
    struct unwind_guide guide;
    atomic_size_t holders;

    // These never change.
    struct jit_hub *hub;
    struct jit_process *parent;
    uint32_t pid, serial, generation;
    bool is_foreign;    // the names of its source files belong to another root than wick's
    int64_t start_time; // of its program, or 0 if that is before the recording

    atomic_bool has_ended, ignores_files, has_rules, has_file_modules, is_dotnet;
    atomic_bool has_late_lines; // code has run that its map had yet to tell of
    atomic_uint label_count, visitor_count, change_count, unread_count;
    _Atomic(const char *) rest_name;
    _Atomic(struct jit_visitor *) visitors[JIT_MOST_VISITORS];
    jit_mailbox for_walking;
    _Atomic int64_t files_read_until; // 0 while none is followed

    // The recorder's own: the code that has unwind data, and all that has come during the recording.
    struct jit_history rules;
    struct jit_news *unread;
    int64_t latest_change;
    unsigned seen_changes;
    bool is_searched;
    bool lacks_news; // the sample is old, and what has happened to its code since is not known
    VECTOR(struct jit_suspect {
        uint64_t start;
        uint64_t size;
        int64_t told; // the time of the line that no longer fits
        int64_t time; // of the sample
        int64_t seen;
    }) suspects;
    struct jit_words {
        struct numbering numbers;
        u32_vector labels; // by number less one
        size_t spent;      // bytes, roughly
    } words;

    struct jit_follower *follower; // the own of the thread that reads files

    // The main thread's own.
    struct jit_history history;
    VECTOR(const struct jit_code *) labels;
    struct jit_frames *frames;
};

enum unwind_end jit_step(struct unwind_guide *guide, struct unwind_walk *walk, struct unwind_state *caller);
// Brings `rules` up to date, by at most so many changes.
void jit_read_news(struct jit_process *process, size_t most);
struct jit_hub *ingest_jit_hub(struct ingest *ingest);
void jit_hub_release(struct jit_hub *hub);

// jit_overwrites.c, on the recorder's thread. The first is for an address whose bytes may have changed.
void jit_look_for_overwrite(struct jit_process *process, uint64_t address, int64_t time);
void jit_judge_suspects(struct jit_process *process);

// The thread that finds and reads files.
void jit_files_request(struct jit_process *process, struct jit_news request);
MUST_USE struct jit_files *jit_files_start(struct jit_hub *hub);
// Reads the files to their ends, unless that hangs. Accepts NULL.
void jit_files_stop(struct jit_files *files);
