#include "os/bpf_hazards.h"

#include "binary/elf_note.h"

#include <elf.h>
#include <linux/version.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

static const struct hazard {
    uint32_t first, mended;
    bool is_only_real_time;
} hazards[] = {
    // bpf_probe_read_user takes vmalloc's lock, which the code that it has interrupted may hold. Mended by
    // "mm: Fix copy_from_user_nofault()".
    {KERNEL_VERSION(5, 19, 0), KERNEL_VERSION(6, 1, 36), false},
    {KERNEL_VERSION(6, 2, 0), KERNEL_VERSION(6, 3, 10), false},
    // bpf_ringbuf_output takes a lock that may sleep there. Mended by "bpf: Use raw_spinlock_t in ringbuf".
    {0, KERNEL_VERSION(6, 1, 115), true},
    {KERNEL_VERSION(6, 2, 0), KERNEL_VERSION(6, 11, 6), true},
};

// 0 if the kernel was started without a vDSO.
static uint32_t version_in_vdso(void)
{
    const uint8_t *start = (const uint8_t *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*-no-int-to-ptr)
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    uint32_t version = 0;
    for (size_t i = 0; start && i < header->e_phnum; i++) {
        const Elf64_Phdr *segment = (const Elf64_Phdr *)(start + header->e_phoff) + i;
        struct bytes notes = {start + segment->p_offset, segment->p_type == PT_NOTE ? segment->p_filesz : 0};
        struct bytes note = elf_note_find(notes, sizeof version, "Linux", 0);
        if (note.size == sizeof version)
            memcpy(&version, note.data, sizeof version);
    }
    return version;
}

struct kernel_release kernel_release_running(void)
{
    struct utsname system = {0};
    uname(&system);
    uint8_t major = 0, minor = 0;
    sscanf(system.release, "%hhu.%hhu", &major, &minor); // NOLINT(cert-err34-c)
    uint32_t exact = version_in_vdso();
    return (struct kernel_release){exact ? exact : (uint32_t)KERNEL_VERSION(major, minor, 0),
                                   strstr(system.version, "PREEMPT_RT")};
}

struct error *bpf_hazard(struct kernel_release release)
{
    for (const struct hazard *hazard = hazards; hazard < hazards + COUNT_OF(hazards); hazard++)
        if (release.version >= hazard->first && release.version < hazard->mended &&
            (release.is_real_time || !hazard->is_only_real_time))
            return error_hint(error_new(ERROR_UNSUPPORTED, "the bpf recorder could freeze this kernel"),
                              "The kernel's fault is mended in Linux %u.%u.%u.\n"
                              "Without --recorder, wick takes the best recorder that works.",
                              hazard->mended >> 16, hazard->mended >> 8 & 0xff, hazard->mended & 0xff);
    return NULL;
}
