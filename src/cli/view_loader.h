// Fills one of the viewer's documents from its file. A .wick stream is shown while it grows.
#pragma once

#include "cli/arguments.h"
#include "cli/input_file.h"
#include "serve/shelf.h"

// Returns once the document is ready, or with the reason that it never will be. The profile is never freed.
// Missing names are looked for as `arguments` say, unless that is NULL.
MUST_USE struct error *view_load(struct input_file *file, const struct arguments *arguments,
                                 struct document *document);
