// The source files that a server gives out: only those that a profile's sites name.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct source_request {
    const char *path; // as the page knows it, with bytes that are not UTF-8 spelled out
    uint64_t last_line;
    bool may_read_disk;
    const text_vector *maps; // each is OLD=NEW
};

// Writes SourceText of viewer/app/server_api.ts. Returns false instead if the profile does not name the file.
bool source_answer(const struct profile *profile, const struct source_request *request, byte_buffer *out);
