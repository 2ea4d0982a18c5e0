// Asks the running kernel for the function at one address, through a tiny BPF program that formats it with
// "%pS". That takes a microsecond, where having the kernel write out /proc/kallsyms takes 40 ms or more.
#pragma once

#include "base/compiler.h"

struct kernel_lookup;

// Returns NULL without the privilege to load the program, or before Linux 5.13.
MUST_USE struct kernel_lookup *kernel_lookup_create(void);
void kernel_lookup_destroy(struct kernel_lookup *lookup); // accepts NULL

// Returns NULL if the kernel has no name for it. The name lasts until the next call.
const char *kernel_lookup_find(struct kernel_lookup *lookup, uint64_t address, uint64_t *start);
