// The selection options of a command line, put as the page puts a selection: with ids in place of names,
// unless they are too many or would choose more.
#pragma once

#include "profile/profile.h"
#include "query/selection.h"
#include "json/answer.h"

struct opening {
    const struct selection *selection; // borrowed
    u32_vector pids, tids;
    bool needs_names;      // one of those ids has also been another program's or thread's
    const char *benchmark; // its name, which is the profile's
    struct error *problem; // why the measure and the filters do not apply to the profile, or NULL
};

MUST_USE struct opening opening_make(const struct profile *profile, const struct selection *selection);
void opening_free(struct opening *opening); // accepts zero

// As Opening in viewer/app/server_api.ts.
void json_opening(struct json *json, const char *key, const struct opening *opening);
