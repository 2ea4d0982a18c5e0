// Reads a seccomp filter before it is installed. Makes no system call.
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

// Whether it could kill or trap a thread for one of this library's system calls, with any arguments.
__attribute__((visibility("hidden"))) bool filter_may_kill(const struct sock_fprog *filter);
