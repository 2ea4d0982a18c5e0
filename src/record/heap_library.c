#include "record/heap_library.h"

#include "base/stack_layout.h"

#include <errno.h>
#include <unistd.h>

// It lies beside wick in a build folder. An installation may be moved as a whole. Returns NULL if it is in
// neither.
static char *find_folder(const char *own)
{
    AUTO_FREE char *installed = text_format("%s/%s", own, WICK_HEAP_FOLDER);
    const char *const folders[] = {own, installed};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *path = text_format("%s/" HEAP_LIBRARY, folders[i]);
        if (access(path, R_OK) == 0)
            return realpath(folders[i], NULL);
    }
    return NULL;
}

static char *prepend(const char *name, const char *value)
{
    const char *old = getenv(name);
    return old && *old ? text_format("%s=%s:%s", name, value, old) : text_format("%s=%s", name, value);
}

struct error *heap_library_settings(const char *mode, text_vector *settings)
{
    AUTO_FREE char *own = realpath("/proc/self/exe", NULL);
    if (!own)
        return error_os(errno, "finding wick's own folder");
    *strrchr(own, '/') = '\0';
    AUTO_FREE char *folder = find_folder(own);
    if (!folder)
        return error_hint(error_new(ERROR_NOT_FOUND,
                                    "--heap needs " HEAP_LIBRARY ", which is not in %s or %s/%s", own, own,
                                    WICK_HEAP_FOLDER),
                          "install all of wick, or copy that library to where wick is");
    if (strpbrk(folder, ":;$"))
        return error_hint(error_new(ERROR_USAGE, "the loader cannot take a library from %s", folder),
                          "move wick to a folder without ':', ';' or '$' in its path");
    // LD_PRELOAD ends a path at a space.
    bool has_space = strchr(folder, ' ');
    AUTO_FREE char *path = has_space ? text_copy(HEAP_LIBRARY) : text_format("%s/" HEAP_LIBRARY, folder);
    if (has_space)
        VECTOR_PUSH(settings, prepend("LD_LIBRARY_PATH", folder));
    VECTOR_PUSH(settings, prepend("LD_PRELOAD", path));
    VECTOR_PUSH(settings, text_format(HEAP_VARIABLE "=%s", mode));
    // AddressSanitizer refuses to run behind another library, though this one passes every call on.
    VECTOR_PUSH(settings, prepend("ASAN_OPTIONS", "verify_asan_link_order=0"));
    return NULL;
}
