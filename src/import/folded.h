// Reads folded stacks, "outermost;...;innermost WEIGHT" on each line, as docs/formats.md describes them.
#pragma once

#include "import/importer.h"

import_recogniser folded_recognise;
MUST_USE import_reader folded_read;
