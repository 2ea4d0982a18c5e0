// The methods of a ReadyToRun image, named from the file itself, as the runtime names those that it compiles.
// One thread at a time may use them.
#pragma once

#include "binary/ready_to_run.h"

struct managed_methods;

// Borrows `image`.
MUST_USE struct managed_methods *managed_methods_create(const struct pe_image *image);
void managed_methods_destroy(struct managed_methods *methods); // accepts NULL

// The name lasts as long as `methods`. Returns NULL if there is none.
const char *managed_methods_name(struct managed_methods *methods, uint32_t address);
// The method that holds `address`, with its exception handlers; or else the stretch between methods.
struct pe_range managed_methods_bounds(const struct managed_methods *methods, uint32_t address);
