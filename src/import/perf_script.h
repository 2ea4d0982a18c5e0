// Reads the text that `perf script` prints, and simpleperf's imitation of it. docs/formats.md has its forms.
#pragma once

#include "import/importer.h"

import_recogniser perf_script_recognise;
import_reader perf_script_read;
