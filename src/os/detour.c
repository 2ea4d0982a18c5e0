#include "os/detour.h"

#include "os/process.h"
#include "os/task_state.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>

enum { PAGE = 4096, CODE_ROOM = 128, RED_ZONE = 128, CALL_SIZE = 2 };

// At the stack pointer, during a detour. The code below knows these offsets.
struct saved {
    uint64_t total, first_result, next_rsi, next_rdx, number;
    uint64_t rdi, rsi, rdx, r10, r8, rip, rsp, flags;
    struct detour_data data;
};

// A system call leaves its return address in rcx, so that register is free.
__asm__(".pushsection .rodata\n"
        "detour_code:\n"
        "0:  syscall\n"
        "    test %rax, %rax\n"
        "    js 1f\n"
        "    add %rax, (%rsp)\n"
        "    cmp 8(%rsp), %rax\n"
        "    jne 1f\n"
        "    movq $-1, 8(%rsp)\n"
        "    mov 16(%rsp), %rsi\n"
        "    mov 24(%rsp), %rdx\n"
        "detour_entry:\n"
        "    mov 32(%rsp), %rax\n"
        "    jmp 0b\n"
        "1:  mov (%rsp), %rax\n"
        "    mov 40(%rsp), %rdi\n"
        "    mov 48(%rsp), %rsi\n"
        "    mov 56(%rsp), %rdx\n"
        "    mov 64(%rsp), %r10\n"
        "    mov 72(%rsp), %r8\n"
        "    mov 80(%rsp), %rcx\n"
        "    push 96(%rsp)\n"
        "    popf\n"
        "    mov 88(%rsp), %rsp\n"
        "    notrack jmp *%rcx\n"
        ".org detour_code + 128\n"
        ".popsection");
extern const uint8_t detour_code[CODE_ROOM] __attribute__((visibility("hidden")));
extern const uint8_t detour_entry[] __attribute__((visibility("hidden")));

static bool write_words(uint32_t tid, uint64_t address, const void *words, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word;
        memcpy(&word, (const uint8_t *)words + at, sizeof word);
        if (ptrace(PTRACE_POKEDATA, (pid_t)tid, address + at, word) != 0)
            return false;
    }
    return true;
}

static bool holds(uint32_t tid, uint64_t address, const uint8_t expected[CODE_ROOM])
{
    uint8_t found[CODE_ROOM];
    return process_read(tid, address, found, CODE_ROOM) == CODE_ROOM && !memcmp(found, expected, CODE_ROOM);
}

// Returns the code's address, or 0. The kernel gives the process its own copy of the page.
static uint64_t install_code(uint32_t tid)
{
    static const uint8_t unused[CODE_ROOM];
    uint64_t vdso = task_auxiliary_value(tid, AT_SYSINFO_EHDR);
    Elf64_Ehdr header;
    if (process_read(tid, vdso, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    uint64_t end = vdso + header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
    uint64_t address = ((end + PAGE - 1) & -(uint64_t)PAGE) - CODE_ROOM;
    bool is_there = holds(tid, address, detour_code) || (address >= end && holds(tid, address, unused) &&
                                                         write_words(tid, address, detour_code, CODE_ROOM));
    return is_there ? address : 0;
}

// A detour that replaces another takes the other of two places, so that the first holds until the switch.
static uint64_t saved_address(const struct user_regs_struct *now, const struct user_regs_struct *own)
{
    uint64_t first = (own->rsp - RED_ZONE - sizeof(struct saved)) & -(uint64_t)sizeof(long);
    return now->rsp == first ? first - sizeof(struct saved) : first;
}

uint64_t detour_data_address(const struct user_regs_struct *now, const struct user_regs_struct *own)
{
    return saved_address(now, own) + offsetof(struct saved, data);
}

bool detour_begin(uint32_t tid, const struct user_regs_struct *now, const struct user_regs_struct *own,
                  const struct detour *detour)
{
    struct saved saved = {.total = own->rax,
                          .first_result = detour->has_second ? detour->first_result : UINT64_MAX,
                          .next_rsi = detour->second_arguments[0],
                          .next_rdx = detour->second_arguments[1],
                          .number = detour->number,
                          .rdi = own->rdi,
                          .rsi = own->rsi,
                          .rdx = own->rdx,
                          .r10 = own->r10,
                          .r8 = own->r8,
                          .rip = own->rip,
                          .rsp = own->rsp,
                          .flags = own->eflags,
                          .data = detour->data};
    uint64_t code = install_code(tid);
    struct user_regs_struct next = *own;
    next.rip = code + ((uintptr_t)detour_entry - (uintptr_t)detour_code);
    next.rsp = saved_address(now, own);
    next.rdi = detour->arguments[0];
    next.rsi = detour->arguments[1];
    next.rdx = detour->arguments[2];
    next.r10 = detour->arguments[3];
    next.r8 = detour->arguments[4];
    return code && write_words(tid, next.rsp, &saved, sizeof saved) &&
           ptrace(PTRACE_SETREGS, (pid_t)tid, 0L, &next) == 0;
}

enum detour_place detour_see_through(uint32_t tid, struct user_regs_struct *registers)
{
    uint64_t code = (registers->rip | (PAGE - 1)) + 1 - CODE_ROOM;
    if (registers->rip < code || !holds(tid, code, detour_code))
        return DETOUR_OUTSIDE;
    struct saved saved;
    if (registers->rip != code + CALL_SIZE ||
        process_read(tid, registers->rsp, &saved, sizeof saved) != sizeof saved)
        return DETOUR_BETWEEN_CALLS;
    registers->rax = saved.total + ((int64_t)registers->rax > 0 ? registers->rax : 0);
    registers->rdi = saved.rdi;
    registers->rsi = saved.rsi;
    registers->rdx = saved.rdx;
    registers->r10 = saved.r10;
    registers->r8 = saved.r8;
    registers->rip = saved.rip;
    registers->rsp = saved.rsp;
    registers->eflags = saved.flags;
    return DETOUR_AT_CALL;
}
