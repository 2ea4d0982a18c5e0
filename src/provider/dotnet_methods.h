// The names of managed methods, from the .NET runtime's load, unload and rundown events.
#pragma once

#include "provider/dotnet_events.h"
#include "provider/timed_ranges.h"

// What one such event says. It borrows from the payload.
struct dotnet_code {
    bool is_method;       // else it is of a module, and has only `module` and `names`
    enum range_news news; // a rundown tells of what is present
    uint64_t start, size;
    uint64_t module;    // the runtime's id
    struct bytes names; // in UTF-16: a method's type and its own name, or a module's path
};

// Whether such an event tells of a method or a module.
bool dotnet_tells_of_code(enum dotnet_provider provider, uint32_t id);
struct dotnet_code dotnet_code_of(enum dotnet_provider provider, uint32_t id, struct bytes payload);
// Appends "Type.Method", in UTF-8.
void dotnet_put_method_name(byte_buffer *name, struct bytes names);

struct dotnet_method {
    struct bytes names;
    uint64_t module;
    frame_id frame; // once it is needed
};

// The methods of a whole trace. Zero, but for the profile, is empty.
struct dotnet_methods {
    struct profile *profile;
    struct timed_ranges ranges;
    VECTOR(struct dotnet_method) methods;
    struct numbering modules;
    VECTOR(struct bytes) paths; // by the module's number less one
    struct arena names;
};

// For events that tell of code, in a version whose schema is known, and in the order of time. `process` is
// any number that tells processes apart.
void dotnet_methods_learn(struct dotnet_methods *methods, enum dotnet_provider provider, uint32_t id,
                          struct bytes payload, uint32_t process, int64_t time);
// After the last of those.
void dotnet_methods_finish(struct dotnet_methods *methods);
// Returns 0 if no method lay there. `until` is as for timed_ranges_find.
frame_id dotnet_methods_find(struct dotnet_methods *methods, uint32_t process, uint64_t address, int64_t time,
                             int64_t *until);
void dotnet_methods_free(struct dotnet_methods *methods);
