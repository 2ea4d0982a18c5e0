// A read-only mapping of a file that others may truncate. Pages that the file has lost read as zeros, where a
// plain mapping would raise SIGBUS. Any thread may call these.
#pragma once

#include "base/error.h"

struct mapping;

// Takes `fd`, also on failure. The first call installs a handler for SIGBUS, which passes on other faults.
MUST_USE struct error *mapping_open(int fd, struct mapping **out);
MUST_USE struct error *mapping_open_path(const char *path, struct mapping **out);
void mapping_close(struct mapping *mapping); // accepts NULL

// A zero byte follows them, so a text without an end cannot lead out of the mapping.
struct bytes mapping_bytes(const struct mapping *mapping);
// Whether the file was written to. Renaming or deleting it changes nothing.
bool mapping_changed(const struct mapping *mapping);
// Whether it is shorter than it was, or was so at a reading. A file that only grows is not.
bool mapping_has_shrunk(const struct mapping *mapping);
