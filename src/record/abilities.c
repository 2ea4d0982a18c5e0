#include "record/abilities.h"

#include "os/child.h"
#include "os/machine.h"
#include "os/process.h"
#include "record/perf_sampler.h"
#include "symbol/symbolizer.h"

#include <dlfcn.h>
#include <fcntl.h>

static bool can_read(pid_t child)
{
    static const char proof = 1; // a forked child has it at the same address
    char copy = 0;
    return process_read((uint32_t)child, (uintptr_t)&proof, &copy, 1) == 1 && copy == proof;
}

static bool has_libc_lines(void)
{
    Dl_info libc;
    struct image *image = NULL;
    void *function = dlsym(RTLD_DEFAULT, "gnu_get_libc_version"); // which no sanitizer replaces
    if (function && dladdr(function, &libc))
        error_free(image_open(open(libc.dli_fname, O_RDONLY | O_CLOEXEC), libc.dli_fname, &image));
    if (!image)
        return false;
    struct symbolizer *symbolizer = symbolizer_create(image, NULL);
    bool has_line = symbolizer_find(symbolizer, (uintptr_t)function - (uintptr_t)libc.dli_fbase).places->line;
    symbolizer_destroy(symbolizer);
    image_destroy(image);
    return has_line;
}

struct error *abilities_find(struct abilities *out)
{
    struct child child = {0};
    TRY(child_create((char *const[]){(char[]){"a test process"}, NULL}, false, &child));
    uint32_t pid = (uint32_t)child.pid;
    struct record_target target = {.kind = TARGET_COMMAND, .pids = {&pid, 1, 1}};
    struct sampler *sampler;
    struct error *error =
        sampler_open(perf_sampler.name, &(struct sampler_request){.target = &target}, &sampler);
    if (!error) {
        const struct perf_events *events = perf_sampler_events(sampler);
        *out = (struct abilities){
            .highest_rate = machine_setting("perf_event_max_sample_rate", 0),
            .samples_kernel = events->has_kernel,
            .names_kernel = machine_shows_kernel_addresses(),
            .cpu_count = events->cpus.count,
            .buffer_size = events->buffer_size,
            .wanted_buffer_size = events->wanted_buffer_size,
            .stack_size = events->stack_size,
            .reads_children = can_read(child.pid),
            .has_libc_lines = has_libc_lines(),
        };
        sampler->kind->close(sampler);
    }
    child_abandon(&child);
    return error;
}
