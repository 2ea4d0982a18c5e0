// Stands in for the calls that load and unload libraries.
#include "../stack_record.h"
#include "base/stack_layout.h"
#include "pass_on.h"
#include "watch.h"

#include <dlfcn.h>
#include <string.h>

// The loader takes the RUNPATH, the $ORIGIN and the namespace from the return address.
PASS_ON(dlopen);
PASS_ON(dlmopen);
void *before_dlopen(const char *path, int flags);
void *before_dlmopen(Lmid_t space, const char *path, int flags);

static void *find_next(void **known, const char *name)
{
    if (!*known)
        *known = dlsym(RTLD_NEXT, name);
    return *known;
}

// Such a library finds libc's malloc before this one's.
static void tell_of_bypass(const char *path, int flags)
{
    if (!path || flags & RTLD_NOLOAD || watch_decide() < WATCH_ALL)
        return;
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    ring_put((enum record_type)RECORD_BYPASS, NULL, 0, name, strlen(name));
}

__attribute__((used)) void *before_dlopen(const char *path, int flags)
{
    static void *next;
    if (flags & RTLD_DEEPBIND)
        tell_of_bypass(path, flags);
    return find_next(&next, "dlopen");
}

__attribute__((used)) void *before_dlmopen(Lmid_t space, const char *path, int flags)
{
    static void *next;
    if (space != LM_ID_BASE || flags & RTLD_DEEPBIND)
        tell_of_bypass(path, flags);
    return find_next(&next, "dlmopen");
}

// The stacks that pass through the library must be named before other code takes its place.
EXPORTED int dlclose(void *library)
{
    static void *next;
    if (watch_decide() >= WATCH_ALL)
        ring_announce_code();
    return ((typeof(&dlclose))find_next(&next, "dlclose"))(library);
}
