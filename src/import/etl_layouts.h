// The events of Windows itself whose fields no trace describes.
#pragma once

#include "import/etl_record.h"
#include "provider/event_descriptions.h"

#define ETL_KERNEL_PROVIDER "Kernel"
#define ETL_WINDOW_PROVIDER "Microsoft-Windows-Win32k"

// As schema_from_layouts.
bool etl_known_schema(struct profile *profile, const struct etl_record *record, struct event_schema *out);
