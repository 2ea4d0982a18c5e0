// The parts of a trace that was never merged. Beside NAME.etl, PerfView, BenchmarkDotNet and Visual Studio
// write files such as NAME.kernel.etl, NAME.clrRundown.etl and NAME.user_paged.1.etl.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// The paths of the other parts, in order, whichever part `path` is. The caller frees them and the vector.
MUST_USE text_vector etl_siblings(const char *path);
// Refuses all but a regular file. The caller frees `content`, also after a failure.
MUST_USE struct error *etl_sibling_read(const char *path, byte_buffer *content);
