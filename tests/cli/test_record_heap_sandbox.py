"""wick record --heap, on programs that its library must keep out of."""

import unittest

import harness
import recording

SANDBOXED = r"""
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
void *volatile kept;
__attribute__((noipa)) void before(void) { kept = malloc(1001); }
__attribute__((noipa)) void *after(void *unused) { kept = malloc(1002); return unused; }
int main(int count, char **words) {
    if (count < 3)
        return 0;
    unsigned forbidden = words[2][0] == 'n' ? SYS_prctl : words[2][0] == 's' ? SYS_memfd_create : SYS_reboot;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_I386, 4, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, forbidden, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 12345, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == 0)
        return 2;
    before();
    if (strcmp(words[1], "prctl") ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)
                                  : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return 3;
    pthread_t thread;
    pthread_create(&thread, NULL, after, NULL);
    pthread_join(thread, NULL);
    int status = -1;
    if (!fork())
        execl(words[0], words[0], NULL);
    wait(&status);
    return status != 0;
}
"""

# It needs no 32-bit libc. Its status says whether any setting has the library's name.
THIRTY_TWO_BITS = """
void look(char **word) {
    int found = 0;
    for (word += 3; *word; word++)
        for (char *at = *word; *at; at++)
            found |= at[0] == 'k' && at[1] == '-' && at[2] == 'h' && at[3] == 'e' && at[4] == 'a';
    __asm__ volatile("int $0x80" : : "a"(1), "b"(found));
}
__asm__(".globl _start; _start: push %esp; call look");
"""


class Sandbox(recording.TestCase):
    def heap_of(self, *arguments):
        self.record(harness.compile_text(SANDBOXED), *arguments, options=["--heap"])
        return self.self_weights("--measure", "alloc"), str(self.info()["notes"])

    def test_a_filter_that_would_kill_costs_the_rest_of_the_heap_and_not_the_program(self):
        for arguments in ("prctl", "naming"), ("seccomp", "sharing"):
            weights, notes = self.heap_of(*arguments)
            self.assertEqual((weights["before"], weights.get("after")), (1001, None))
            self.assertIn("only until it put itself under a seccomp filter", notes)

    def test_a_filter_of_other_calls_costs_nothing(self):
        weights, notes = self.heap_of("prctl", "reboot")
        self.assertEqual((weights["before"], weights["after"]), (1001, 1002))
        self.assertNotIn("seccomp", notes)

    @unittest.skipIf(harness.IS_ARM64, "needs an x86 CPU")
    def test_a_32_bit_child_is_not_given_the_library(self):
        program = harness.compile_text(THIRTY_TWO_BITS, "-m32", "-static", "-nostdlib", "-fno-pie")
        try:
            self.assertEqual(harness.run([program], env={"NAME": "libwick-heap.so"}).returncode, 1)
        except OSError:
            self.skipTest("this kernel runs no 32-bit programs")
        spawn = f"import os; os._exit(os.waitpid(os.posix_spawn('{program}', ['a'], os.environ), 0)[1] != 0)"
        script = f'{program} && env {program} && /usr/bin/python3 -Sc "{spawn}" && printenv LD_PRELOAD'
        self.assertIn("libwick-heap.so", self.record("sh", "-c", script, options=["--heap"]).stdout)


if __name__ == "__main__":
    harness.main()
