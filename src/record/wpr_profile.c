// The schema fixes the order: collectors, providers, counters, then the profiles that refer to them.
#include "record/wpr_profile.h"

#include "provider/provider_choice.h"

#include <inttypes.h>

enum { BUFFER_KB = 1024, FEWEST_BUFFERS = 64, SHORTEST_PERIOD = 1222, LONGEST_PERIOD = INT32_MAX - 1 };
#define USUAL_BUFFER_SIZE (8 * MIB)

// The names of .NET's methods and modules. The rundown, at the end, tells of the
// methods that were compiled before the start.
static const char *const runtime_providers[] = {
    "    <EventProvider Id=\"Runtime\" Name=\"e13c0d23-ccbc-4e12-931b-d9cc2eee27e4\" Level=\"5\">\n"
    "      <Keywords><Keyword Value=\"0x18\"/></Keywords>\n"
    "    </EventProvider>\n",
    "    <EventProvider Id=\"Rundown\" Name=\"a669021c-c450-4609-a035-5af59af4df18\" Level=\"5\" "
    "CaptureStateOnly=\"true\">\n"
    "      <CaptureStateOnSave><Keyword Value=\"0x118\"/></CaptureStateOnSave>\n"
    "    </EventProvider>\n"};

// So that the same -e works on every system.
static const char *const source_names[][2] = {{"cycles", "TotalCycles"},
                                              {"instructions", "InstructionRetired"},
                                              {"branches", "BranchInstructions"},
                                              {"cache-misses", "CacheMisses"},
                                              {"branch-misses", "BranchMispredictions"}};

static struct error *write_counter(const char *text, size_t size, byte_buffer *out)
{
    AUTO_FREE char *name = text_format("%.*s", (int)size, text);
    char *slash = strchr(name, '/');
    const char *rest = slash ? slash + 1 : "", *source = name;
    uint64_t period = 0;
    if (slash)
        *slash = '\0';
    if (!*name || name[strspn(name, PROVIDER_NAME_CHARACTERS)] ||
        (slash && (!provider_take_number(&rest, &period) || *rest)))
        return error_hint(
            error_new(ERROR_USAGE, "--event: '%.*s' is not NAME or NAME/PERIOD", (int)size, text),
            "for example: -e cache-misses/65536. wpr -pmcsources lists the names");
    if (slash && (period < SHORTEST_PERIOD || period > LONGEST_PERIOD))
        return error_new(ERROR_USAGE, "--event: the period of %s must be from %d to %d", name,
                         SHORTEST_PERIOD, LONGEST_PERIOD);
    for (size_t i = 0; i < COUNT_OF(source_names); i++)
        source = strcmp(name, source_names[i][0]) == 0 ? source_names[i][1] : source;
    buffer_format(out, "        <SampledCounter Value=\"%s\"", source);
    if (period)
        buffer_format(out, " Interval=\"%" PRIu64 "\"", period);
    buffer_text(out, "/>\n");
    return NULL;
}

// Strict makes a counter that the machine lacks an error, and not an empty measure.
static struct error *write_counters(const text_vector *counters, byte_buffer *out)
{
    buffer_text(out, "    <HardwareCounter Id=\"Counters\" Strict=\"true\">\n      <SampledCounters>\n");
    VECTOR_EACH (list, counters)
        for (const char *text = *list, *end = ""; text; text = *end ? end + 1 : NULL) {
            end = text + strcspn(text, ",");
            TRY(write_counter(text, (size_t)(end - text), out));
        }
    buffer_text(out, "      </SampledCounters>\n    </HardwareCounter>\n");
    return NULL;
}

static struct error *write_provider(const char *text, size_t number, byte_buffer *out)
{
    struct provider_choice choice;
    if (!provider_choice_read(text, &choice) || *choice.settings)
        return error_hint(error_new(ERROR_USAGE, "--provider: '%s' is not NAME[:KEYWORDS[:LEVEL]]", text),
                          "for example: Microsoft-Windows-Kernel-File:0x1ff0:4, a GUID, or *MyEventSource");
    buffer_format(
        out, "    <EventProvider Id=\"Provider%zu\" Name=\"%.*s\" Level=\"%d\" NonPagedMemory=\"true\">\n",
        number, (int)choice.name.size, choice.name.data, choice.level);
    if (choice.keywords)
        buffer_format(out, "      <Keywords><Keyword Value=\"0x%" PRIx64 "\"/></Keywords>\n",
                      choice.keywords);
    buffer_text(out, "    </EventProvider>\n");
    return NULL;
}

// The schema fixes the system collector's name. wpr.exe does not use it: it names that session after its
// instance, which leaves the kernel logger to other tools.
static void write_collectors(const struct wpr_request *request, byte_buffer *out)
{
    uint64_t each = request->buffer_size ? request->buffer_size : USUAL_BUFFER_SIZE;
    uint64_t count = MAX((each + BUFFER_KB * KIB - 1) / (BUFFER_KB * KIB), 2) * request->cpu_count;
    count = request->buffer_size ? count : MAX(count, FEWEST_BUFFERS);
    static const char *const kinds[] = {"System", "Event"}, *const names[] = {"NT Kernel Logger", "Events"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        buffer_format(out,
                      "    <%sCollector Id=\"%ss\" Name=\"%s\">\n"
                      "      <BufferSize Value=\"%d\"/>\n"
                      "      <Buffers Value=\"%" PRIu64 "\"/>\n"
                      "    </%sCollector>\n",
                      kinds[i], kinds[i], names[i], BUFFER_KB, count, kinds[i]);
}

static void write_system_provider(const struct wpr_request *request, byte_buffer *out)
{
    const struct {
        const char *keyword, *stack;
        bool is_wanted;
    } parts[] = {{"CpuConfig", NULL, true},
                 {"Loader", NULL, true},
                 {"ProcessThread", NULL, true},
                 {"SampledProfile", "SampledProfile", true},
                 {"CSwitch", "CSwitch", !request->no_waits},
                 {"ReadyThread", "ReadyThread", !request->no_waits},
                 {"PmcProfile", "PmcInterrupt", request->counters.count > 0}};
    buffer_text(out, "    <SystemProvider Id=\"Kernel\">\n      <Keywords>\n");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].is_wanted)
            buffer_format(out, "        <Keyword Value=\"%s\"/>\n", parts[i].keyword);
    buffer_text(out, "      </Keywords>\n      <Stacks>\n");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].is_wanted && parts[i].stack)
            buffer_format(out, "        <Stack Value=\"%s\"/>\n", parts[i].stack);
    buffer_text(out, "      </Stacks>\n    </SystemProvider>\n");
}

// wpr.exe wants one for each of its modes, though wick uses only the file's.
static void write_profile(const struct wpr_request *request, const char *mode, byte_buffer *out)
{
    buffer_format(out,
                  "    <Profile Id=\"wick.Verbose.%s\" Name=\"wick\" Description=\"wick record\" "
                  "LoggingMode=\"%s\" DetailLevel=\"Verbose\">\n"
                  "      <Collectors>\n"
                  "        <SystemCollectorId Value=\"Systems\">\n"
                  "          <SystemProviderId Value=\"Kernel\"/>\n"
                  "%s"
                  "        </SystemCollectorId>\n"
                  "        <EventCollectorId Value=\"Events\">\n"
                  "          <EventProviders>\n"
                  "            <EventProviderId Value=\"Runtime\"/>\n"
                  "            <EventProviderId Value=\"Rundown\"/>\n",
                  mode, mode,
                  request->counters.count ? "          <HardwareCounterId Value=\"Counters\"/>\n" : "");
    for (size_t i = 0; i < request->providers.count; i++)
        buffer_format(out, "            <EventProviderId Value=\"Provider%zu\"/>\n", i);
    buffer_text(
        out,
        "          </EventProviders>\n        </EventCollectorId>\n      </Collectors>\n    </Profile>\n");
}

// Without these, the trace does not say which builds its images are.
static const char merging[] = "  <TraceMergeProperties>\n"
                              "    <TraceMergeProperty Id=\"Merging\" Name=\"Merging\">\n"
                              "      <DeletePreMergedTraceFiles Value=\"true\"/>\n"
                              "      <CustomEvents>\n"
                              "        <CustomEvent Value=\"ImageId\"/>\n"
                              "        <CustomEvent Value=\"BuildInfo\"/>\n"
                              "        <CustomEvent Value=\"VolumeMapping\"/>\n"
                              "        <CustomEvent Value=\"EventMetadata\"/>\n"
                              "      </CustomEvents>\n"
                              "    </TraceMergeProperty>\n"
                              "  </TraceMergeProperties>\n";

struct error *wpr_profile_write(const struct wpr_request *request, byte_buffer *out)
{
    buffer_text(out, "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<WindowsPerformanceRecorder "
                     "Version=\"1.0\">\n  <Profiles>\n");
    write_collectors(request, out);
    write_system_provider(request, out);
    for (size_t i = 0; i < COUNT_OF(runtime_providers); i++)
        buffer_text(out, runtime_providers[i]);
    for (size_t i = 0; i < request->providers.count; i++)
        TRY(write_provider(request->providers.items[i], i, out));
    if (request->counters.count)
        TRY(write_counters(&request->counters, out));
    write_profile(request, "File", out);
    write_profile(request, "Memory", out);
    buffer_format(out, "  </Profiles>\n%s</WindowsPerformanceRecorder>\n", merging);
    return NULL;
}
