"""The generated completions, in the shells themselves."""

import os
import pty
import subprocess

import harness

SHARE = harness.WICK.parent / "share"

# What is typed before Tab, and the last word after it.
CASES = {
    "wick repo": "report",
    "wick --vers": "--version",
    "wick help doc": "doctor",
    "wick report --collapse-r": "--collapse-recursion",
    "wick report --by mod": "module",
    "wick report --by=mod": "--by=module",
    "wick report --invert sample": "sample.folded",
    "wick report --focus sample": "sample",
    "wick flame -o sample": "sample.folded",
    "wick record -F 99 sha256s": "sha256sum",
    "wick record -o x.wick -- sha256s": "sha256sum",
    "wick record -- cat sample": "sample.folded",
    "wick record cat --outp": "--outp",
    "wick record -F 99 --outp": "--output",
}


class Completions(harness.TestCase):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.write("sample.folded", "")
        self.environment = {"HOME": str(self.folder), "TERM": "dumb"}

    def check_by_typing(self, shell, set_up):
        # After Tab, Ctrl-A and Ctrl-E turn the line into a command that saves it.
        keys = "".join(f"{typed}\t\x01echo \x05 >>lines\n" for typed in CASES)
        ours, theirs = pty.openpty()
        command = ["setsid", "--ctty", "timeout", "--foreground", "-sKILL", str(harness.TIMEOUT), *shell]
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=self.folder,
                              **harness.process_options(env=self.environment)):
            os.close(theirs)
            os.write(ours, f"{set_up}\n{keys}exit\n".encode())
            harness.read_terminal(ours)
        words = [line.split()[-1].rstrip("=") for line in (self.folder / "lines").read_text().splitlines()]
        self.assertEqual(dict(zip(CASES, words)), CASES)

    def test_bash(self):
        self.check_by_typing(["bash", "--norc"], f". '{SHARE}/bash-completion/completions/wick'")

    def test_bash_with_bash_completion(self):
        self.environment["XDG_DATA_DIRS"] = f"{SHARE}:/usr/share"
        self.check_by_typing(["bash", "--norc"], ". /usr/share/bash-completion/bash_completion")

    def test_zsh(self):
        self.check_by_typing(["zsh", "-f"], f"fpath+='{SHARE}/zsh/site-functions'; bindkey -e; "
                                            "autoload compinit; compinit -uD")

    def test_fish(self):
        script = 'source $argv[1]; for line in $argv[2..]; echo (complete -C "$line" | cut -f1); end'
        command = ["fish", "-c", script, SHARE / "fish/vendor_completions.d/wick.fish", *CASES]
        result = harness.check(harness.run(command, cwd=self.folder, env=self.environment))
        self.assertEqual(result.stderr, "")
        words = {typed: offer or typed.split()[-1] for typed, offer in zip(CASES, result.stdout.splitlines())}
        self.assertEqual(words, CASES)


if __name__ == "__main__":
    harness.main()
