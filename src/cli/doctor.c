// wick doctor: what this machine allows, found by trying, and the commands that would allow more.
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/sheet.h"
#include "os/machine.h"
#include "query/figures.h"
#include "record/abilities.h"

#include <inttypes.h>

enum verdict { GOOD, LIMITED, REFUSED };

static void print_finding(const struct sheet *sheet, const char *subject, enum verdict verdict,
                          const char *text, const char *remedy)
{
    static const char *const words[] = {"yes", "limited", "no"};
    static const enum style styles[] = {STYLE_GREEN, STYLE_YELLOW, STYLE_RED};
    sheet_line(sheet, subject, styles[verdict], "%s: %s", words[verdict], text);
    for (const char *line = verdict == GOOD ? NULL : remedy; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        sheet_line(sheet, "", STYLE_PLAIN, "%.*s", (int)strcspn(line, "\n"), line);
    }
}

static void print_kernel(const struct sheet *sheet, const struct abilities *able)
{
    if (!able->samples_kernel) {
        AUTO_FREE char *text =
            text_format("kernel.perf_event_paranoid is %" PRId64 ", so time in the kernel is "
                        "measured, but has no stacks",
                        machine_setting("perf_event_paranoid", 2));
        print_finding(sheet, "Kernel", LIMITED, text,
                      "Run wick with sudo, or allow it: sudo sysctl kernel.perf_event_paranoid=1");
    } else if (!able->names_kernel) {
        print_finding(sheet, "Kernel", LIMITED,
                      "its frames are sampled, but /proc/kallsyms hides their names",
                      "Run wick with sudo, or allow it: sudo sysctl kernel.kptr_restrict=0");
    } else {
        print_finding(sheet, "Kernel", GOOD, "its frames are sampled and named", NULL);
    }
}

static void print_sampling(const struct sheet *sheet, const struct abilities *able)
{
    AUTO_FREE char *sampling = text_format("perf events, at up to %s samples a second",
                                           figure_count((double)able->highest_rate).text);
    print_finding(sheet, "Sampling", GOOD, sampling, NULL);
    print_kernel(sheet, able);

    AUTO_FREE char *buffers =
        text_format("%zu KB on each of %zu CPUs, and %zu KB of stack a sample", able->buffer_size / KIB,
                    able->cpu_count, (able->stack_size + 8) / KIB);
    AUTO_FREE char *more_memory =
        text_format("Little memory may be locked, so samples are lost more easily. Allow more: "
                    "sudo sysctl kernel.perf_event_mlock_kb=%zu",
                    able->wanted_buffer_size / KIB + 512);
    print_finding(sheet, "Buffers", able->buffer_size < able->wanted_buffer_size ? LIMITED : GOOD, buffers,
                  more_memory);

    print_finding(sheet, "Deep stacks", able->reads_children ? GOOD : REFUSED,
                  able->reads_children
                      ? "what the kernel does not copy is read from the live stack"
                      : "wick may not read its child's memory, so stacks past the copy are often cut",
                  machine_setting("yama/ptrace_scope", 0) > 1
                      ? "Run wick with sudo, or allow it: sudo sysctl kernel.yama.ptrace_scope=1"
                      : "Allow process_vm_readv. With Docker or Podman: --cap-add SYS_PTRACE");
}

int command_doctor(const struct arguments *arguments)
{
    (void)arguments;
    struct sheet sheet = sheet_on(stdout);
    struct abilities able;
    struct error *refusal = abilities_find(&able);
    if (refusal) {
        print_finding(&sheet, "Sampling", REFUSED, refusal->message, refusal->hint);
        error_free(refusal);
        return STATUS_FAILED;
    }
    print_sampling(&sheet, &able);
    print_finding(
        &sheet, "libc names", able.has_libc_lines ? GOOD : LIMITED,
        able.has_libc_lines ? "its debug information is installed"
                            : "without debug information, its inner functions appear as libc.so.6+0xOFFSET",
        "On Debian and Ubuntu: sudo apt install libc6-dbg\nOn Fedora: sudo dnf debuginfo-install glibc");
    return STATUS_OK;
}
