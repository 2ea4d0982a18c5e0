#include "os/process_roots.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

// A mount's id tells mount namespaces apart. Before Linux 5.8 there is none, and the namespace's own serves.
static bool identify(const char *folder, const char *mounts, struct root_identity *identity)
{
    struct statx status, space;
    if (statx(AT_FDCWD, folder, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status) != 0)
        return false;
    if (!(status.stx_mask & STATX_MNT_ID))
        status.stx_mnt_id = statx(AT_FDCWD, mounts, 0, STATX_INO, &space) == 0 ? space.stx_ino : 0;
    *identity = (struct root_identity){status.stx_mnt_id, makedev(status.stx_dev_major, status.stx_dev_minor),
                                       status.stx_ino};
    return true;
}

static bool find_known(const struct process_roots *roots, struct root_identity identity,
                       struct file_root **out)
{
    *out = NULL;
    VECTOR_EACH (known, &roots->known)
        if (memcmp(&known->identity, &identity, sizeof identity) == 0)
            *out = known->root;
    return *out || memcmp(&roots->own, &identity, sizeof identity) == 0;
}

static bool find_root(struct process_roots *roots, uint32_t pid, struct file_root **out)
{
    AUTO_FREE char *folder = text_format("/proc/%" PRIu32 "/root", pid);
    AUTO_FREE char *mounts = text_format("/proc/%" PRIu32 "/ns/mnt", pid);
    struct root_identity identity;
    if (!identify(folder, mounts, &identity))
        return false;
    if (find_known(roots, identity, out))
        return true;
    int handle = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (handle < 0)
        return false;
    // The process may have moved on meanwhile, so what counts is the folder that was opened.
    AUTO_FREE char *opened = text_format("/proc/self/fd/%d", handle);
    bool is_identified = identify(opened, mounts, &identity);
    if (!is_identified || find_known(roots, identity, out)) {
        close(handle);
        return is_identified;
    }
    *out = file_root_create(handle, open(mounts, O_RDONLY | O_CLOEXEC));
    VECTOR_PUSH(&roots->known, {identity, *out});
    return true;
}

void process_roots_update(struct process_roots *roots, uint32_t pid, struct file_root **root)
{
    if (!roots->own.inode)
        identify("/", "/proc/self/ns/mnt", &roots->own);
    struct file_root *found;
    if (!find_root(roots, pid, &found) || found == *root)
        return;
    file_root_release(*root);
    *root = file_root_share(found);
}

void process_roots_prune(struct process_roots *roots)
{
    size_t kept = 0;
    VECTOR_EACH (known, &roots->known) {
        if (file_root_is_shared(known->root))
            roots->known.items[kept++] = *known;
        else
            file_root_release(known->root);
    }
    roots->known.count = kept;
}

void process_roots_free(struct process_roots *roots)
{
    VECTOR_EACH (known, &roots->known)
        file_root_release(known->root);
    VECTOR_FREE(&roots->known);
}
