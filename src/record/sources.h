// Stores in a profile the source files that its stacks pass through.
#pragma once

#include "profile/profile.h"

// Files that cannot be read are counted in a fact. `start_date` is in seconds since 1970.
// A module that `is_foreign` marks is from a container, and must not have the host's files read by naming
// them.
void sources_embed(struct profile *profile, const bool *is_foreign, int64_t start_date);
