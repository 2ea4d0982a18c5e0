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

static void print_recorders(const struct sheet *sheet, const struct abilities *able)
{
    AUTO_FREE char *chosen =
        text_format("wick record will use %s", able->chosen ? able->chosen : "none of these");
    print_finding(sheet, "Sampling", able->chosen ? GOOD : REFUSED,
                  able->chosen ? chosen : "wick record is refused", NULL);
    AUTO_FREE char *rate =
        text_format("at up to %s samples a second", figure_count((double)able->highest_rate).text);
    VECTOR_EACH (trial, &able->recorders) {
        AUTO_FREE char *subject = text_format("  %s", trial->name);
        const char *merit = strcmp(trial->name, "perf") == 0     ? rate
                            : strcmp(trial->name, "ptrace") == 0 ? "at a lower rate, without kernel frames"
                                                                 : "with exact stacks of any depth";
        if (trial->refusal)
            print_finding(sheet, subject, REFUSED, trial->refusal->message, trial->refusal->hint);
        else
            print_finding(sheet, subject, GOOD, merit, NULL);
    }
}

static void print_attaching(const struct sheet *sheet, const struct abilities *able)
{
    int64_t scope = machine_setting("yama/ptrace_scope", -1);
    AUTO_FREE char *yama = scope < 0 ? text_copy("this kernel has no Yama")
                                     : text_format("kernel.yama.ptrace_scope is %" PRId64, scope);
    AUTO_FREE char *text = text_format("-p can record your running processes (%s)", yama);
    if (!able->attach_refusal)
        print_finding(sheet, "Attaching", GOOD, text, NULL);
    else if (able->has_perf)
        print_finding(sheet, "Attaching", LIMITED, "-p works, but stacks past the kernel's copy are cut",
                      able->attach_refusal->hint);
    else
        print_finding(sheet, "Attaching", REFUSED, able->attach_refusal->message, able->attach_refusal->hint);
}

static void print_perf(const struct sheet *sheet, const struct abilities *able)
{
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
    struct sheet sheet = sheet_on(stdout);
    struct abilities able;
    struct error *error = abilities_find(&able);
    if (error)
        return finish(arguments->command, error);
    print_recorders(&sheet, &able);
    if (able.has_perf)
        print_perf(&sheet, &able);
    if (able.chosen)
        print_attaching(&sheet, &able);
    print_finding(
        &sheet, "libc names", able.has_libc_lines ? GOOD : LIMITED,
        able.has_libc_lines ? "its debug information is installed"
                            : "without debug information, its inner functions appear as libc.so.6+0xOFFSET",
        "On Debian and Ubuntu: sudo apt install libc6-dbg\nOn Fedora: sudo dnf debuginfo-install glibc");
    int status = able.chosen ? STATUS_OK : STATUS_FAILED;
    abilities_free(&able);
    return status;
}
