// What the files of an ETW trace say of how it was made, and of what it has lost.
#pragma once

#include "import/etl_trace.h"

// Sets the profile's facts and `lost`, and adds notes.
void etl_describe(struct profile *profile, const struct etl_trace *trace);
