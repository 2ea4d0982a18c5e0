"""Help, wrong usage and what a terminal is sent."""

import re
import shlex

import harness


class Help(harness.TestCase):
    def commands(self):
        listing = self.wick("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        return re.findall(r"^  (\w+)", listing, re.MULTILINE)

    def test_lists_the_commands(self):
        self.assertLessEqual({"record", "report", "flame", "export", "info", "doctor"}, set(self.commands()))
        self.assertEqual(self.wick("help").stdout, self.wick("-h").stdout)

    def test_no_arguments_is_wrong_usage(self):
        self.assertEqual(self.wick(status=2).stderr, self.wick("--help").stdout)

    def test_version(self):
        self.assertRegex(self.wick("--version").stdout, r"\Awick \d+\.\d+\.\d+\n\Z")

    def test_each_command_has_help_that_fits_80_columns(self):
        for command in self.commands():
            text = self.wick("help", command).stdout
            self.assertEqual(self.wick(command, "--help").stdout, text)
            for line in text.splitlines():
                self.assertTrue(len(line) <= 80 or line.startswith("  wick "), line)

    def test_examples_use_options_that_exist(self):
        for command in self.commands():
            examples = self.wick("help", command).stdout.split("Examples:\n")[1]
            up_to_redirection = r"(?:[^|<>\n']|'[^']*')*"
            lines = re.findall(rf"^  (?:\S.*)?wick {command}\b({up_to_redirection})", examples, re.MULTILINE)
            self.assertTrue(lines, command)
            for line in lines:
                self.assertIn("Usage:", self.wick(command, "--help", *shlex.split(line)).stdout)

    def test_man_page_is_clean_and_has_every_option(self):
        page = harness.WICK.parent / "share/man/man1/wick.1"
        self.assertEqual(harness.check(harness.run(["groff", "-man", "-ww", "-z", "-k", page])).stderr, "")
        text = harness.check(harness.run(["man", "-l", page], env={"MANWIDTH": "200"})).stdout
        for command in self.commands():
            self.assertIn(f"wick {command}", text)
            for option in re.findall(r"^  .{4}(--[\w-]+)", self.wick("help", command).stdout, re.MULTILINE):
                self.assertIn(option, text)


class WrongUsage(harness.TestCase):
    def test_suggests_the_nearest_name(self):
        for arguments, suggestion in [
            (["reprot"], "wick report"),
            (["flamegraph"], "wick flame"),
            (["help", "recrod"], "wick record"),
            (["report", "--fcous=main"], "--focus"),
            (["report", "--by", "modul"], "module"),
        ]:
            self.assertIn(f"did you mean '{suggestion}'?", self.wick(*arguments, status=2).stderr)

    def test_suggests_nothing_far_fetched(self):
        for word in ["./a.out", "", "x" * 100_000]:
            self.assertNotIn("did you mean", self.wick(word, status=2).stderr)

    def test_names_the_fault(self):
        for arguments, fault in [
            (["report", "-Z"], "report has no option '-Z'"),
            (["report", "--by"], "--by needs a value"),
            (["report", "--json=yes"], "--json takes no value"),
            (["report", "--by", "line", "--by", "module"], "--by can be given only once"),
            (["report", "a", "b"], "'b' is one too many"),
            (["report", "--t", "x"], "'--t' could be"),
            (["report", "-tree"], "did you mean '--tree'?"),
        ]:
            result = self.wick(*arguments, status=2)
            self.assertIn(fault, result.stderr)
            self.assertEqual(result.stdout, "")

    def test_record_keeps_clear_of_the_programs_statuses(self):
        self.wick("record", "--no-such-option", "true", status=125)
        self.wick("record", "-F", "fast", "true", status=125)

    def test_options_after_the_program_are_the_programs(self):
        self.assertEqual(self.wick("record", "echo", "-o", "--help").stdout, "-o --help\n")

    def test_lost_output_is_a_failure(self):
        with open("/dev/full", "w") as full:
            self.assertIn("No space left", self.wick("--help", stdout=full, status=1).stderr)


class Terminal(harness.TestCase):
    def test_colour_only_where_it_is_wanted(self):
        for arguments in ["--help"], ["no-such-command"]:
            self.assertIn("\033[", self.wick_on_terminal(*arguments))
            self.assertNotIn("\033", self.wick_on_terminal(*arguments, env={"NO_COLOR": "1"}))
            self.assertNotIn("\033", self.wick_on_terminal(*arguments, env={"TERM": "dumb"}))
            piped = self.wick(*arguments, status=None, env={"TERM": "xterm"})
            self.assertNotIn("\033", piped.stdout + piped.stderr)

    def test_help_follows_the_width(self):
        text = self.wick_on_terminal("help", "report", columns=60, env={"NO_COLOR": "1"})
        self.assertLessEqual(max(map(len, text.split("Examples:")[0].splitlines())), 60)

    def test_messages_do_not_pass_on_escape_sequences(self):
        self.assertIn(r"'\x1b]0;title\x07'", self.wick("\033]0;title\007", status=2).stderr)


if __name__ == "__main__":
    harness.main()
