// Uses each feature of Tracy's C header. It knows nothing of wick.
#include <stdio.h>
#include <string.h>
#include <tracy/TracyC.h>

#define KEPT __attribute__((noipa))
#define SIZED(text) text, strlen(text)

KEPT static void zones(void)
{
    TracyCZone(by_function, 1);
    TracyCZoneNC(outer, "outer", 0x123456, 1);
    TracyCZoneN(inactive, "inactive", 0);
    TracyCZoneText(inactive, "unseen", 6);
    TracyCZoneEnd(inactive);
    TracyCZoneN(inner, "inner", 1);
    TracyCZoneName(inner, "renamed, and more", 7);
    TracyCZoneText(inner, "text, and more", 4);
    TracyCZoneValue(inner, 9);
    TracyCZoneColor(inner, 0xff);
    TracyCZoneEnd(inner);
    TracyCZoneEnd(outer);
    TracyCZoneEnd(by_function);
}

KEPT static void with_stacks(void)
{
    TracyCZoneNS(zone, "stacked", 5, 1);
    TracyCMessageLS("with a stack", 5);
    TracyCZoneEnd(zone);
}

// So many names that they outgrow the table. The last is too long to be kept whole.
KEPT static void allocated(void)
{
    for (int i = 0; i < 2000; i++) {
        char name[5001];
        snprintf(name, sizeof name, "%-*d", i < 1999 ? 900 : 5000, i);
        uint64_t place = ___tracy_alloc_srcloc_name(12, SIZED("script.lua"), SIZED("run"), SIZED(name), 0);
        memset(name, 0, sizeof name);
        TracyCZoneEnd(___tracy_emit_zone_begin_alloc(place, 1));
    }
    uint64_t place = ___tracy_alloc_srcloc(34, SIZED("script.lua"), SIZED("update"), 0xff00);
    TracyCZoneEnd(___tracy_emit_zone_begin_alloc_callstack(place, 10, 1));
}

KEPT static void memory(void)
{
    static char blocks[4];
    TracyCAlloc(blocks, 100);
    TracyCSecureAllocS(blocks + 1, 20, 5);
    TracyCFree(blocks);
    TracyCAllocN(blocks, 3000, "meshes");
    TracyCAllocNS(blocks + 1, 400, 5, "meshes");
    TracyCFreeN(blocks, "meshes");
    ___tracy_emit_memory_alloc_named(blocks, 7, 0, "arena");
    TracyCMemoryDiscard("arena");
}

KEPT static void locks(void)
{
    TracyCLockCtx lock;
    TracyCLockAnnounce(lock);
    TracyCLockCustomName(lock, "world, and more", 5);
    TracyCLockBeforeLock(lock);
    TracyCLockAfterLock(lock);
    TracyCLockMark(lock);
    TracyCLockAfterUnlock(lock);
    TracyCLockAfterTryLock(lock, 0);
    TracyCLockAfterTryLock(lock, 1);
    TracyCLockAfterUnlock(lock);
    TracyCLockTerminate(lock);
}

int main(void)
{
    TracyCSetThreadName("main loop");
    zones();
    with_stacks();
    allocated();
    memory();
    locks();
    TracyCFrameMark;
    TracyCFrameMarkNamed("audio");
    TracyCFrameMarkStart("loading");
    TracyCFrameMarkEnd("loading");
    TracyCFrameImage("", 0, 0, 0, 0);
    TracyCPlotConfig("heap", TracyPlotFormatMemory, 0, 1, 0);
    TracyCPlot("heap", 1.5);
    TracyCPlotF("float", 2.5f);
    TracyCPlotI("integer", -3);
    TracyCMessage("sized, and more", 5);
    TracyCMessageL("literal");
    TracyCMessageC("colored, and more", 7, 0xff);
    TracyCMessageLC("colored literal", 0xff);
    TracyCAppInfo("version 1", 9);
    TracyCFiberEnter("fiber");
    TracyCZoneN(zone, "on a fiber", 1);
    TracyCZoneEnd(zone);
    static char twins[2][8] = {"twin", "twin"};
    TracyCFiberEnter(twins[0]);
    TracyCZoneN(first, "first twin", 1);
    TracyCFiberEnter(twins[1]);
    TracyCZoneN(second, "second twin", 1);
    TracyCFiberEnter(twins[0]);
    TracyCZoneEnd(first);
    TracyCFiberEnter(twins[1]);
    TracyCZoneEnd(second);
    TracyCFiberLeave;
    uint64_t place = ___tracy_alloc_srcloc(1, SIZED("gpu"), SIZED("draw"), 0);
    ___tracy_emit_gpu_zone_begin_alloc((struct ___tracy_gpu_zone_begin_data){place, 0, 0});
    printf("%d %d\n", TracyCIsConnected, TracyCIsStarted);
    return 0;
}
