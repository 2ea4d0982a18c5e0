// The modules that have code without names, and how to get the names.
#pragma once

#include "cli/sheet.h"
#include "profile/profile.h"
#include "json/json.h"

// Prints nothing if there is none.
void print_nameless(const struct sheet *sheet, const struct profile *profile);
void json_nameless(struct json *json, const struct profile *profile);
