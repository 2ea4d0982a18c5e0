// The events of the .NET runtime and of BenchmarkDotNet, whichever kind of file they come in.
#pragma once

#include "provider/event_descriptions.h"
#include "provider/event_zones.h"

enum dotnet_provider { DOTNET_NONE, DOTNET_RUNTIME, DOTNET_RUNDOWN, DOTNET_BENCHMARK };

enum dotnet_provider dotnet_provider_of(const uint8_t *guid);
enum dotnet_provider dotnet_provider_named(const char *name);
// Returns NULL for DOTNET_NONE.
const char *dotnet_provider_name(enum dotnet_provider provider);
// As schema_from_layouts, for the events that wick knows without a manifest.
bool dotnet_schema(struct profile *profile, enum dotnet_provider provider, uint32_t id, uint32_t version,
                   struct event_schema *out);

// The runtime's event that holds the stack of the one before it on its thread.
enum { DOTNET_STACK_ID = 82, DOTNET_STACK_HEADER_SIZE = 8 };

// Adds collections, pauses, compilations, waits for monitors and a benchmark's phases as zones, and the size
// of the heap as a plot. Returns false if the event has no such meaning.
bool dotnet_interpret(struct event_zones *zones, enum dotnet_provider provider,
                      const struct provider_event *event);
