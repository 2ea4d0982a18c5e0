#include "record/sampler.h"

#include "os/machine.h"
#include "record/perf_sampler.h"

const struct sampler_kind *const sampler_kinds[] = {&perf_sampler, NULL};

struct error *sampler_open(const char *name, const struct sampler_request *request, struct sampler **out)
{
    machine_raise_limits();
    // perf's refusal is the one to report: it is the kind that a setting can give to anybody.
    struct error *refusal = NULL;
    for (const struct sampler_kind *const *kind = sampler_kinds; *kind; kind++) {
        if (name && strcmp(name, (*kind)->name) != 0)
            continue;
        struct error *error = (*kind)->open(request, out);
        if (!error || name || *kind == &perf_sampler) {
            error_free(refusal);
            refusal = error;
        } else {
            error_free(error);
        }
        if (!error || name)
            return refusal;
    }
    return refusal ? refusal : error_new(ERROR_USAGE, "there is no recorder named %s", name);
}
