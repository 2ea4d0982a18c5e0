// The root folder of a process that sees other files than wick does, as in a container or a chroot. Whoever
// runs there chooses the names and the files, so neither is trusted. NULL stands for wick's own root
// throughout. Any thread may call these.
#pragma once

#include "base/compiler.h"

struct file_root;

// Takes both descriptors. `mounts` is the mount namespace, or -1: without it, all that is mounted below the
// root vanishes with the last process.
MUST_USE struct file_root *file_root_create(int folder, int mounts);
// A root lasts until each of its holders has released it.
struct file_root *file_root_share(struct file_root *root);
void file_root_release(struct file_root *root);
bool file_root_is_shared(const struct file_root *root);

// A descriptor that refers to `path` without opening it, or -1. No link and no ".." leads out of the root.
int file_root_locate(const struct file_root *root, const char *path);
// Opens `path` for reading. Gives -1, with errno set to ENODEV, for all that is not a plain file: merely
// opening a FIFO, a device or one of the kernel's files can block or have effects.
int file_root_open(const struct file_root *root, const char *path);
// `path` with its links resolved, or as it is if that fails. The caller frees it.
MUST_USE char *file_root_resolve(const struct file_root *root, const char *path);
// Whether `path` is missing from the root, or is the very file or folder that wick sees there.
bool file_root_adds_nothing(const struct file_root *root, const char *path);
