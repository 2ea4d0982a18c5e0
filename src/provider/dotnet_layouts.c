// What the events of .NET hold. Their names are those that PerfView shows.
#include "provider/dotnet_events.h"

#include "profile/builder.h"
#include "provider/windows_values.h"

#define CLR "ClrInstanceID:u16"
#define METHOD_PLACE \
    "MethodID:x64 ModuleID:x64 MethodStartAddress:x64 MethodSize:u32 MethodToken:x32 MethodFlags:x32"
#define METHOD_NAMES "MethodNamespace:wide MethodName:wide MethodSignature:wide"
#define METHOD METHOD_PLACE " |1 " CLR " |2 ReJITID:u64"
#define NAMED_METHOD METHOD_PLACE " " METHOD_NAMES " |1 " CLR " |2 ReJITID:u64"
#define MODULE_FILES "ModuleFlags:x32 :u32 ModuleILPath:wide ModuleNativePath:wide |1 " CLR
#define MODULE                                                                                    \
    "ModuleID:x64 AssemblyID:x64 " MODULE_FILES " |2 ManagedPdbSignature:guid ManagedPdbAge:u32 " \
    "ManagedPdbBuildPath:wide NativePdbSignature:guid NativePdbAge:u32 NativePdbBuildPath:wide"
#define DOMAIN_MODULE "ModuleID:x64 AssemblyID:x64 AppDomainID:x64 " MODULE_FILES
#define ASSEMBLY \
    "AssemblyID:x64 AppDomainID:x64 BindingID:x64 AssemblyFlags:x32 FullyQualifiedAssemblyName:wide " CLR
#define APP_DOMAIN "AppDomainID:x64 AppDomainFlags:x32 AppDomainName:wide |1 AppDomainIndex:u32 " CLR
#define IL_MAP                                                                                         \
    "MethodID:x64 ReJITID:u64 MethodExtent:u8 CountOfMapEntries:u16 ILOffsets:i32[CountOfMapEntries] " \
    "NativeOffsets:u32[CountOfMapEntries] " CLR " |1 ILVersionID:u64"
#define RUNTIME                                                                                     \
    CLR " Sku:u16 BclMajorVersion:u16 BclMinorVersion:u16 BclBuildNumber:u16 BclQfeNumber:u16 "     \
        "VMMajorVersion:u16 VMMinorVersion:u16 VMBuildNumber:u16 VMQfeNumber:u16 StartupFlags:x32 " \
        "StartupMode:u8 CommandLine:wide ComObjectGuid:guid RuntimeDllPath:wide"
#define GENERATION(n) "GenerationSize" #n ":u64 TotalPromotedSize" #n ":u64"
#define WORKERS "ActiveWorkerThreadCount:u32 RetiredWorkerThreadCount:u32 " CLR

static const struct event_layout runtime_layouts[] = {
    {1, 1, 2, "GC/Start", "Count:u32 Depth:u32 Reason:u32 Type:u32 " CLR " |2 ClientSequenceNumber:u64"},
    {2, 1, 1, "GC/Stop", "Count:u32 Depth:u32 " CLR},
    {3, 0, 1, "GC/RestartEEStop", "|1 " CLR},
    {4, 1, 2, "GC/HeapStats",
     GENERATION(0) " " GENERATION(1) " " GENERATION(2) " " GENERATION(
         3) " FinalizationPromotedSize:u64 FinalizationPromotedCount:u64 PinnedObjectCount:u32 "
            "SinkBlockCount:u32 GCHandleCount:u32 " CLR " |2 " GENERATION(4)},
    {5, 0, 1, "GC/CreateSegment", "Address:x64 Size:u64 Type:u32 |1 " CLR},
    {6, 0, 1, "GC/FreeSegment", "Address:x64 |1 " CLR},
    {7, 0, 1, "GC/RestartEEStart", "|1 " CLR},
    {8, 0, 1, "GC/SuspendEEStop", "|1 " CLR},
    {9, 1, 1, "GC/SuspendEEStart", "Reason:u32 Count:u32 " CLR},
    {10, 0, 4, "GC/AllocationTick",
     "AllocationAmount:u32 AllocationKind:u32 |1 " CLR
     " |2 AllocationAmount64:u64 TypeID:ptr TypeName:wide HeapIndex:u32 |3 Address:ptr |4 ObjectSize:u64"},
    {13, 0, 1, "GC/FinalizersStop", "Count:u32 |1 " CLR},
    {14, 0, 1, "GC/FinalizersStart", "|1 " CLR},
    {29, 0, 0, "GC/FinalizeObject", "TypeID:ptr ObjectID:ptr " CLR},
    {33, 0, 0, "GC/PinObjectAtGCTime", "HandleID:ptr ObjectID:ptr ObjectSize:u64 TypeName:wide " CLR},
    {35, 0, 0, "GC/Triggered", "Reason:u32 " CLR},
    {50, 0, 0, "ThreadPoolWorkerThread/Start", WORKERS},
    {51, 0, 0, "ThreadPoolWorkerThread/Stop", WORKERS},
    {57, 0, 0, "ThreadPoolWorkerThread/Wait", WORKERS},
    {80, 1, 1, "Exception/Start",
     "ExceptionType:wide ExceptionMessage:wide ExceptionEIP:ptr ExceptionHRESULT:x32 "
     "ExceptionFlags:u16 " CLR},
    {81, 0, 2, "Contention/Start",
     "|1 ContentionFlags:u8 " CLR " |2 LockID:ptr AssociatedObjectID:ptr LockOwnerThreadID:u64"},
    {91, 0, 1, "Contention/Stop", "ContentionFlags:u8 " CLR " |1 DurationNs:double"},
    {141, 0, 2, "Method/Load", METHOD},
    {142, 0, 2, "Method/Unload", METHOD},
    {143, 0, 2, "Method/LoadVerbose", NAMED_METHOD},
    {144, 0, 2, "Method/UnloadVerbose", NAMED_METHOD},
    {145, 0, 1, "Method/JittingStarted",
     "MethodID:x64 ModuleID:x64 MethodToken:x32 MethodILSize:u32 " METHOD_NAMES " |1 " CLR},
    {151, 0, 1, "Loader/DomainModuleLoad", DOMAIN_MODULE},
    {152, 0, 2, "Loader/ModuleLoad", MODULE},
    {153, 0, 2, "Loader/ModuleUnload", MODULE},
    {154, 1, 1, "Loader/AssemblyLoad", ASSEMBLY},
    {155, 1, 1, "Loader/AssemblyUnload", ASSEMBLY},
    {156, 0, 1, "Loader/AppDomainLoad", APP_DOMAIN},
    {157, 0, 1, "Loader/AppDomainUnload", APP_DOMAIN},
    {187, 0, 0, "Runtime/Start", RUNTIME},
    {190, 0, 1, "Method/ILToNativeMap", IL_MAP},
    {202, 0, 0, "GC/MarkWithType", "HeapNum:u32 " CLR " Type:u32 Promoted:u64"},
    {0},
};

static const struct event_layout rundown_layouts[] = {
    {141, 0, 2, "Method/DCStart", METHOD},
    {142, 0, 2, "Method/DCStop", METHOD},
    {143, 0, 2, "Method/DCStartVerbose", NAMED_METHOD},
    {144, 0, 2, "Method/DCStopVerbose", NAMED_METHOD},
    {145, 0, 1, "Method/DCStartComplete", "|1 " CLR},
    {146, 0, 1, "Method/DCStopComplete", "|1 " CLR},
    {147, 0, 1, "Method/DCStartInit", "|1 " CLR},
    {148, 0, 1, "Method/DCStopInit", "|1 " CLR},
    {149, 0, 1, "Method/ILToNativeMapDCStart", IL_MAP},
    {150, 0, 1, "Method/ILToNativeMapDCStop", IL_MAP},
    {151, 0, 1, "Loader/DomainModuleDCStart", DOMAIN_MODULE},
    {152, 0, 1, "Loader/DomainModuleDCStop", DOMAIN_MODULE},
    {153, 0, 2, "Loader/ModuleDCStart", MODULE},
    {154, 0, 2, "Loader/ModuleDCStop", MODULE},
    {155, 1, 1, "Loader/AssemblyDCStart", ASSEMBLY},
    {156, 1, 1, "Loader/AssemblyDCStop", ASSEMBLY},
    {157, 0, 1, "Loader/AppDomainDCStart", APP_DOMAIN},
    {158, 0, 1, "Loader/AppDomainDCStop", APP_DOMAIN},
    {187, 0, 0, "Runtime/Start", RUNTIME},
    {300, 0, 0, "ExecutionCheckpointRundown/ExecutionCheckpointDCEnd", CLR " Name:wide Timestamp:u64"},
    {0},
};

#define STAGE(id, name)                                     \
    {id, 0, 0, name "/Start", "totalOperations:u64"},       \
    {                                                       \
        (id) + 1, 0, 0, name "/Stop", "totalOperations:u64" \
    }

// The benchmark's process writes their manifest as it starts, which a trace in a ring may have lost.
static const struct event_layout benchmark_layouts[] = {
    {1, 0, 0, "Benchmark/Start", "benchmarkName:wide"},
    {2, 0, 0, "Benchmark/Stop", "benchmarkName:wide"},
    STAGE(3, "OverheadJitting"),
    STAGE(5, "WorkloadJitting"),
    STAGE(7, "WorkloadPilot"),
    STAGE(9, "OverheadWarmup"),
    STAGE(11, "OverheadActual"),
    STAGE(13, "WorkloadWarmup"),
    STAGE(15, "WorkloadActual"),
    {0},
};

static const struct {
    uint8_t guid[GUID_SIZE];
    const char *name;
    const struct event_layout *layouts;
} providers[] = {
    [DOTNET_RUNTIME] = {GUID_BYTES(0xe13c0d23, 0xccbc, 0x4e12, 0x931bd9cc2eee27e4ULL),
                        "Microsoft-Windows-DotNETRuntime", runtime_layouts},
    [DOTNET_RUNDOWN] = {GUID_BYTES(0xa669021c, 0xc450, 0x4609, 0xa0355af59af4df18ULL),
                        "Microsoft-Windows-DotNETRuntimeRundown", rundown_layouts},
    [DOTNET_BENCHMARK] = {GUID_BYTES(0xb72d0890, 0x7a18, 0x5b01, 0x3bbd89af5f3b954fULL),
                          "BenchmarkDotNet.EngineEventSource", benchmark_layouts},
};

enum dotnet_provider dotnet_provider_of(const uint8_t *guid)
{
    enum dotnet_provider provider = COUNT_OF(providers) - 1;
    while (provider && !guid_equals(guid, providers[provider].guid))
        provider--;
    return provider;
}

enum dotnet_provider dotnet_provider_named(const char *name)
{
    enum dotnet_provider provider = COUNT_OF(providers) - 1;
    while (provider && strcmp(name, providers[provider].name) != 0)
        provider--;
    return provider;
}

const char *dotnet_provider_name(enum dotnet_provider provider)
{
    return providers[provider].name;
}

bool dotnet_schema(struct profile *profile, enum dotnet_provider provider, uint32_t id, uint32_t version,
                   struct event_schema *out)
{
    if (!provider || !schema_from_layouts(profile, providers[provider].layouts, id, version, out))
        return false;
    out->provider = profile_add_text(profile, providers[provider].name);
    return true;
}
