#include "cli/table.h"

#include "cli/commands.h"

const struct command_spec command_table[] = {
    // Recording.
    {
        .id = COMMAND_RECORD,
        .name = "record",
        .run = command_record,
        .operands = OPERANDS_PROGRAM,
        .summary = "run a program and record where its time goes",
        .description =
            "Runs a command and samples it, with its threads and children, until it ends. It needs no root, "
            "no frame pointers and no rebuild.\n"
            "The command keeps its input, output and terminal, and wick exits with its status. Ctrl-C ends "
            "the "
            "recording and saves it. The previous profile is kept as FILE.old.",
        .examples = EXAMPLES({"wick record -- ./server --port 8080", "Record to profile.wick."},
                             {"wick record -o build.wick -o build.svg -- make -j8",
                              "Keep the profile, and draw its flame graph too."},
                             {"wick record -F 10000 -- ./quick", "Sample a short program more often."}),
    },

    // Reports.
    {
        .id = COMMAND_REPORT,
        .name = "report",
        .run = command_report,
        .operands = OPERANDS_FILE,
        .summary = "show where the time went, as a table or a tree",
        .description = "Lists the functions of a profile, hottest first. Self is the time in a function's "
                       "own code. Total adds all that it called, and counts recursion once.",
        .examples =
            EXAMPLES({"wick report", "List the hottest functions of profile.wick."},
                     {"wick report --tree", "Show the calls from the top down."},
                     {"wick report --callers memcpy", "Show who calls memcpy."},
                     {"wick report --by line --focus parse", "List the hottest lines in and below parse."}),
    },
    {
        .id = COMMAND_INFO,
        .name = "info",
        .run = command_info,
        .operands = OPERANDS_FILE,
        .summary = "show what a profile holds, and how far to trust it",
        .description = "Shows how a profile was made, its measures, how many stacks are whole, what was lost "
                       "or estimated, and its processes, threads and modules.",
        .examples = EXAMPLES({"wick info", "Describe profile.wick."},
                             {"wick info --json run.wick", "Describe run.wick for a script."}),
    },

    // Pictures and exports.
    {
        .id = COMMAND_FLAME,
        .name = "flame",
        .run = command_flame,
        .operands = OPERANDS_FILE,
        .summary = "draw a flame graph that a browser can zoom and search",
        .description =
            "Draws a profile, or folded stacks, as one SVG file. Each box is a function, as wide as the "
            "time in it and in what it calls. In a browser, click to zoom and type to search.\n"
            "Without -o, the graph goes to standard output, or to flame.svg if that is a terminal.",
        .examples =
            EXAMPLES({"wick flame", "Draw profile.wick as flame.svg."},
                     {"wick flame --invert -o hot.svg", "Start from the functions that use the time."},
                     {"wick flame stacks.folded.gz > graph.svg", "Draw another tool's folded stacks."}),
    },
    {
        .id = COMMAND_EXPORT,
        .name = "export",
        .run = command_export,
        .operands = OPERANDS_FILE,
        .summary = "write a profile, or a part of it, in another format",
        .description =
            "Writes folded stacks for other tools, a flame graph, or a .wick file with the samples that "
            "the filters choose. Folded stacks count samples, unless --measure says otherwise.",
        .examples = EXAMPLES({"wick export --format folded", "Print each stack with its number of samples."},
                             {"wick export --time 2s..3s -o slow.wick", "Keep one second of a profile."}),
    },

    // About wick.
    {
        .id = COMMAND_DOCTOR,
        .name = "doctor",
        .run = command_doctor,
        .operands = OPERANDS_NONE,
        .summary = "show what this machine allows, and how to allow more",
        .description = "Tries what a recording needs, and prints the command that would lift each limit. It "
                       "changes nothing. Its status is 1 if nothing can be recorded.",
        .examples = EXAMPLES({"wick doctor", "Check this machine, for this user."}),
    },
    {
        .id = COMMAND_HELP,
        .name = "help",
        .run = command_help,
        .operands = OPERANDS_COMMAND,
        .summary = "list the commands, or explain one",
        .description = "Lists wick's commands. With a COMMAND, shows its options and examples.",
        .examples = EXAMPLES({"wick help record", "Show how to record a program."}),
    },
    {0},
};

const struct option_spec option_table[OPTION_COUNT] = {
    // Recording.
    [OPTION_RECORD_OUTPUT] = {.name = "output",
                              .letter = 'o',
                              .value = "FILE",
                              .help =
                                  "where to write: a .wick, .svg or .folded file, or - for standard output "
                                  "(default: profile.wick)",
                              .commands = IN(RECORD),
                              .repeatable = true,
                              .is_path = true},
    [OPTION_FREQUENCY] = {.name = "frequency",
                          .letter = 'F',
                          .value = "HZ",
                          .help = "samples for each second of CPU time (default: 999)",
                          .commands = IN(RECORD)},
    [OPTION_DURATION] = {.name = "duration",
                         .letter = 'd',
                         .value = "TIME",
                         .help = "end the recording after this long, such as 60s; the command runs on",
                         .commands = IN(RECORD)},
    [OPTION_BUFFER] = {.name = "buffer",
                       .value = "SIZE",
                       .help = "the kernel's buffer for each CPU, such as 16M (default: chosen for the rate)",
                       .commands = IN(RECORD)},
    [OPTION_SYMBOLS] = {.name = "symbols",
                        .value = "PATH",
                        .help = "another folder or file to find debug information in",
                        .commands = IN(RECORD),
                        .repeatable = true,
                        .is_path = true},

    // Reports.
    [OPTION_BY] = {.name = "by",
                   .value = "WHAT",
                   .help = "what each row stands for",
                   .commands = IN(REPORT),
                   .choices = CHOICES("function", "line", "module", "process", "thread", "cpu"),
                   .heading = "Options"},
    [OPTION_TREE] = {.name = "tree",
                     .help = "show the call tree; with --callers, the callers' callers too",
                     .commands = IN(REPORT)},
    [OPTION_CALLERS] = {.name = "callers",
                        .value = "FUNCTION",
                        .help = "show who calls this function, or those that match it as an RE",
                        .commands = IN(REPORT)},
    [OPTION_LIMIT] = {.name = "limit",
                      .letter = 'n',
                      .value = "N",
                      .help = "show N rows, or all with 0 (default: 25 on a terminal, else all)",
                      .commands = IN(REPORT)},
    [OPTION_MIN_SHARE] = {.name = "min-share",
                          .value = "PERCENT",
                          .help = "leave smaller calls out of a tree (default: 0.5, or 0 in JSON)",
                          .commands = IN(REPORT)},
    [OPTION_JSON] = {.name = "json", .help = "write JSON", .commands = IN(REPORT) | IN(INFO)},

    // Pictures and exports.
    [OPTION_FLAME_OUTPUT] = {.name = "output",
                             .letter = 'o',
                             .value = "OUT.svg",
                             .help = "where to write the graph; - is standard output",
                             .commands = IN(FLAME),
                             .is_path = true},
    [OPTION_FORMAT] = {.name = "format",
                       .value = "F",
                       .help = "the format to write; by default, the one that OUT's extension names",
                       .commands = IN(EXPORT),
                       .choices = CHOICES("folded", "svg", "wick")},
    [OPTION_EXPORT_OUTPUT] = {.name = "output",
                              .letter = 'o',
                              .value = "OUT",
                              .help = "where to write, instead of standard output",
                              .commands = IN(EXPORT),
                              .is_path = true},
    [OPTION_TITLE] = {.name = "title",
                      .value = "TEXT",
                      .help = "the graph's title, instead of the recorded command",
                      .commands = IN(FLAME)},

    // Choosing what to see.
    [OPTION_MEASURE] = {.name = "measure",
                        .value = "M",
                        .help = "what to add up: cpu, samples, or another measure that 'wick info' lists",
                        .commands = IN_PROFILE_READERS,
                        .heading = "Choosing what to see"},
    [OPTION_PROCESS] = {.name = "process",
                        .value = "PID|NAME",
                        .help = "only this process",
                        .commands = IN_PROFILE_READERS,
                        .repeatable = true},
    [OPTION_THREAD] = {.name = "thread",
                       .value = "TID|NAME",
                       .help = "only this thread",
                       .commands = IN_PROFILE_READERS,
                       .repeatable = true},
    [OPTION_CPU] = {.name = "cpu",
                    .value = "N",
                    .help = "only this CPU",
                    .commands = IN_PROFILE_READERS,
                    .repeatable = true},
    [OPTION_TIME] = {.name = "time",
                     .value = "A..B",
                     .help = "only this stretch from the start, such as 1.5s..2s, 3s.. or ..200ms",
                     .commands = IN_PROFILE_READERS},
    [OPTION_FOCUS] = {.name = "focus",
                      .value = "RE",
                      .help = "keep only the stacks with a function that matches",
                      .commands = IN_PROFILE_READERS,
                      .repeatable = true},
    [OPTION_IGNORE] = {.name = "ignore",
                       .value = "RE",
                       .help = "drop the stacks with a function that matches",
                       .commands = IN_PROFILE_READERS,
                       .repeatable = true},
    [OPTION_HIDE] = {.name = "hide",
                     .value = "RE",
                     .help = "remove matching frames, and give their time to the caller",
                     .commands = IN_PROFILE_READERS,
                     .repeatable = true},
    [OPTION_COLLAPSE_MODULE] = {.name = "collapse-module",
                                .value = "RE",
                                .help = "show only the call into a matching library, not the calls inside it",
                                .commands = IN_PROFILE_READERS,
                                .repeatable = true},
    [OPTION_COLLAPSE_RECURSION] = {.name = "collapse-recursion",
                                   .help = "show a function that calls itself as one frame",
                                   .commands = IN_PROFILE_READERS},
    [OPTION_NO_INLINE] = {.name = "no-inline",
                          .help = "count inlined code as part of its caller",
                          .commands = IN_PROFILE_READERS},
    [OPTION_INVERT] = {.name = "invert",
                       .help = "start stacks at the innermost function",
                       .commands = IN_PROFILE_READERS & ~IN(INFO)},

    // Every command.
    [OPTION_HELP] = {.name = "help",
                     .letter = 'h',
                     .help = "show this help",
                     .commands = IN_EVERY_COMMAND,
                     .heading = "Help"},
};
