// Stores in a profile the source files that its stacks pass through.
#pragma once

#include "profile/profile.h"

// Files that cannot be read are counted in a fact. `start_date` is in seconds since 1970.
void sources_embed(struct profile *profile, int64_t start_date);
