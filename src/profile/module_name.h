// What a module is called, where a source gives only its place.
#pragma once

#include "profile/profile.h"

// The last part of a path or URL.
string_id module_name_of(struct profile *profile, string_id path);
