// The kernel's settings and limits, as they bear on recording. Nothing here changes a setting.
#pragma once

#include "base/vector.h"

// The first line of a file, which the caller frees, or NULL.
MUST_USE char *machine_read_line(const char *path);
// The number in /proc/sys/kernel/NAME, or `fallback` if it cannot be read.
int64_t machine_setting(const char *name, int64_t fallback);
// Appends the CPUs of a list such as "0-3,8". Returns false if it is no such list.
bool machine_parse_cpus(const char *list, u32_vector *cpus);
// Appends the number of each CPU that is online.
void machine_online_cpus(u32_vector *cpus);
// A number that changes each time that this CPU goes offline or comes back.
uint64_t machine_cpu_life(uint32_t cpu);
// Whether /proc/kallsyms shows this user where the kernel's functions are.
bool machine_shows_kernel_addresses(void);
// How far this process's time namespace sets its clock ahead of the one that stamps the kernel's events.
int64_t machine_clock_offset(void);
// The same for another process.
int64_t machine_clock_offset_of(uint32_t pid);
// The same for CLOCK_BOOTTIME. A `pid` of 0 is this process.
int64_t machine_boot_offset_of(uint32_t pid);
// What the kernel's clock runs on, such as "tsc". The caller frees it. NULL if that is not to be had.
MUST_USE char *machine_clock_source(void);
// The names of the devices on an interrupt line, or NULL. The caller frees them.
char *machine_interrupt_name(uint32_t line);
// Whether a seccomp filter watches this process's system calls.
bool machine_has_seccomp_filter(void);

// Lifts this process's soft limits on open files and locked memory to the hard ones. Processes that were
// started earlier keep theirs.
void machine_raise_limits(void);
// Lifts the hard limit on open files too, if that is needed and allowed. Returns the limit.
size_t machine_allow_open_files(size_t wanted);
// Asks the scheduler to run the calling thread as soon as it wakes, and to wake it on time.
void machine_make_thread_prompt(void);
// The same, more urgently, for a thread that runs for only microseconds at a time.
void machine_make_thread_sudden(void);
// Asks the scheduler never to interrupt another thread for the calling one.
void machine_make_thread_patient(void);
