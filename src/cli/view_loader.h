// Fills one of the viewer's documents from its file. A .wick stream is shown while it grows.
#pragma once

#include "cli/input_file.h"
#include "serve/shelf.h"

// Returns once the document is ready, or with the reason that it never will be. The profile is never freed.
MUST_USE struct error *view_load(struct input_file *file, struct document *document);
