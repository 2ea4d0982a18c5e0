// The one description of wick's commands and options. The parser, the help, the man page and the shell
// completions are all made from it.
#pragma once

#include "base/compiler.h"

enum command_id {
    COMMAND_RECORD,
    COMMAND_REPORT,
    COMMAND_BENCH,
    COMMAND_DIFF,
    COMMAND_ANNOTATE,
    COMMAND_VIEW,
    COMMAND_FLAME,
    COMMAND_EXPORT,
    COMMAND_INFO,
    COMMAND_STAT,
    COMMAND_LIST,
    COMMAND_DOCTOR,
    COMMAND_HELP,
};

// Help lists options in this order. A name may have several rows, if no command takes two of them.
enum option_id {
    // Benchmarks.
    OPTION_BENCH_OUTPUT,
    OPTION_BENCH_JSON,
    OPTION_BENCH_FAIL_OVER,
    OPTION_RUNS,
    OPTION_BUDGET,
    OPTION_WARMUP,
    OPTION_COUNTED,
    OPTION_PARAMETER,
    OPTION_NAME,
    OPTION_SETUP,
    OPTION_CLEANUP,
    OPTION_PREPARE,
    OPTION_CONCLUDE,
    OPTION_SHELL,
    OPTION_STDOUT,
    OPTION_TIMEOUT,
    OPTION_IGNORE_FAILURE,
    OPTION_PROFILE,
    OPTION_NO_PROFILE,
    OPTION_PROFILE_RUNS,

    // Recording.
    OPTION_RECORD_OUTPUT,
    OPTION_FREQUENCY,
    OPTION_EVENT,
    OPTION_DURATION,
    OPTION_LAST,
    OPTION_NO_WAITS,
    OPTION_NO_RUNTIMES,
    OPTION_HEAP,
    OPTION_ZONE_STACKS,
    OPTION_ZONES_IN_SANDBOX,
    OPTION_BUFFER,
    OPTION_RECORDER,
    OPTION_PROVIDER,
    OPTION_SYMBOLS,
    OPTION_EMBED,
    OPTION_VIEW,

    // What to record.
    OPTION_PID,
    OPTION_ALL,
    OPTION_CGROUP,
    OPTION_CONTAINER,
    OPTION_CPUS,

    // Counting.
    OPTION_STAT_EVENT,
    OPTION_STAT_METRICS,
    OPTION_STAT_INTERVAL,
    OPTION_STAT_DURATION,
    OPTION_STAT_PER_CPU,
    OPTION_STAT_OUTPUT,
    OPTION_STAT_JSON,
    OPTION_STAT_CSV,
    OPTION_STAT_PID,
    OPTION_STAT_ALL,
    OPTION_STAT_CPUS,
    OPTION_STAT_CGROUP,
    OPTION_LIST_ALL,

    // Comparing.
    OPTION_DIFF_OUTPUT,
    OPTION_DIFF_FORMAT,
    OPTION_DIFF_VIEW,
    OPTION_DIFF_BY,
    OPTION_FAIL_OVER,
    OPTION_DRIFT,
    OPTION_NORMALIZE,

    // Reports.
    OPTION_BY,
    OPTION_TREE,
    OPTION_CALLERS,
    OPTION_LINES,
    OPTION_SLOWEST,
    OPTION_EVENTS,
    OPTION_SORT,
    OPTION_STACKS,
    OPTION_GROUP,
    OPTION_HANGS,
    OPTION_LIMIT,
    OPTION_MIN_SHARE,
    OPTION_ANNOTATE_BY,
    OPTION_ANNOTATE_LIMIT,
    OPTION_JSON,

    // Pictures and exports.
    OPTION_FLAME_OUTPUT,
    OPTION_FORMAT,
    OPTION_EXPORT_OUTPUT,
    OPTION_TITLE,

    // The viewer.
    OPTION_LISTEN,
    OPTION_NO_OPEN,
    OPTION_SOURCE_MAP,

    // Choosing what to see.
    OPTION_MEASURE,
    OPTION_PROCESS,
    OPTION_THREAD,
    OPTION_CPU,
    OPTION_TIME,
    OPTION_ZONE,
    OPTION_PHASE,
    OPTION_BENCHMARK,
    OPTION_WHERE,
    OPTION_FOCUS,
    OPTION_IGNORE,
    OPTION_HIDE,
    OPTION_COLLAPSE,
    OPTION_COLLAPSE_MODULE,
    OPTION_IN,
    OPTION_FOCUS_NODE,
    OPTION_HIDE_NODE,
    OPTION_COLLAPSE_RECURSION,
    OPTION_NO_INLINE,
    OPTION_SPLIT_PROCESSES,
    OPTION_INVERT,

    // Choosing waits.
    OPTION_STATE,
    OPTION_REASON,
    OPTION_LOCK,
    OPTION_WAKER,
    OPTION_WAKERS,
    OPTION_IDLE,
    OPTION_CRITICAL_PATH,

    // Every command.
    OPTION_HELP,
    OPTION_COUNT,
};

// Sets of commands.
#define IN(command) (1U << COMMAND_##command)
#define IN_EVERY_COMMAND (~0U)
#define IN_RECORDERS (IN(RECORD) | IN(BENCH)) // the latter passes the option on to the former
#define IN_PROFILE_READERS \
    (IN(REPORT) | IN(ANNOTATE) | IN(DIFF) | IN(VIEW) | IN(FLAME) | IN(EXPORT) | IN(INFO))

// A list that ends with NULL.
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

struct option_spec {
    const char *name;           // without the dashes
    char letter;                // the short form, or 0
    const char *value;          // the placeholder, such as "FILE"; NULL for a switch
    const char *help;           // starts in lower case, with no full stop
    unsigned commands;          // the commands that take it
    bool repeatable;            // otherwise a second value is refused
    bool is_value_optional;     // without `=VALUE`, it has its first choice
    bool is_path;               // shells complete file names
    const char *const *choices; // shells complete these; arguments_choice accepts only these
    const char *heading;        // starts a new group in the help, from this option on
};

enum operand_kind {
    OPERANDS_NONE,
    OPERANDS_FILE, // at most one
    OPERANDS_FILES,
    OPERANDS_FUNCTION, // a file and a function, either of which may be left out
    OPERANDS_WORDS,    // any number, to search for
    OPERANDS_LINES,    // any number of command lines
    OPERANDS_PROGRAM,  // a program and its arguments: wick's options end where it starts
    OPERANDS_COMMAND,  // at most one of wick's commands
};

struct example {
    const char *line, *effect;
};

#define EXAMPLES(...) ((const struct example[]){__VA_ARGS__, {NULL, NULL}})

struct arguments;

struct command_spec {
    enum command_id id;
    const char *name;
    int (*run)(const struct arguments *arguments); // returns the exit status
    enum operand_kind operands;
    const char *usage;       // of the operands, if their kind does not say enough
    const char *summary;     // one line that starts in lower case, with no full stop
    const char *description; // sentences; a newline starts a paragraph
    const struct example *examples;
};

extern const struct command_spec command_table[]; // ends with a row that has no name
extern const struct option_spec option_table[OPTION_COUNT];

#define EACH_COMMAND(command) \
    for (const struct command_spec *command = command_table; command->name; command++)
#define EACH_OPTION(option, command)                                                                      \
    for (const struct option_spec *option = option_table; option < option_table + OPTION_COUNT; option++) \
        if (option->commands >> (command)->id & 1)
