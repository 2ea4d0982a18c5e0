// .nettrace files, as dotnet-trace and the .NET runtime write them.
#pragma once

#include "import/importer.h"

import_recogniser nettrace_recognise;
import_reader nettrace_read;
