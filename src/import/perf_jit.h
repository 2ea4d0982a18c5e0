// Finds the perf maps and jitdumps that name the generated code in a perf.data file.
#pragma once

#include "import/perf_binaries.h"
#include "ingest/assembler.h"

// Set the first two, and leave the rest zero.
struct perf_jit {
    const struct perf_binaries *binaries;
    const char *path; // of the perf.data file, or NULL
    VECTOR(struct searched_process {
        struct jit_process *process;
        bool has_dump;
    }) processes;
};

// Jitdumps are read as the replay comes to them.
void perf_jit_start(struct perf_jit *jit, struct ingest *ingest);
// Reads the maps of the processes that had none, and names the frames.
void perf_jit_finish(struct perf_jit *jit, struct assembler *assembler);
void perf_jit_free(struct perf_jit *jit);
