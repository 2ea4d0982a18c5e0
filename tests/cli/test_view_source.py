"""The source files that wick view gives out."""

import os

import harness
import viewing
from profiles import Call, Sample, write_profile

STARTED, BEFORE, AFTER = "2020-01-01 00:00:00 UTC", 1577836800 - 60, 1577836800 + 60


class Source(viewing.TestCase):
    def view_naming(self, *paths, options=()):
        samples = [Sample((Call(f"f{n}", file=str(path), line=1),)) for n, path in enumerate(paths)]
        write_profile(self.folder / "profile.wick", samples, facts={"started": STARTED})
        return self.view(*options)

    def source(self, name, content, changed=BEFORE):
        (self.folder / name).parent.mkdir(exist_ok=True)
        path = self.write(name, content)
        os.utime(path, (changed, changed))
        return str(path)

    def test_a_file_reads_the_same_however_it_was_saved(self):
        saved = b"one\ntwo\n", b"\xef\xbb\xbfone\r\ntwo\r\n", b"one\rtwo\r"
        paths = [self.source(f"a b&{n}.c", content) for n, content in enumerate(saved)]
        viewer = self.view_naming(*paths)
        for path in paths:
            self.assertEqual(
                viewer.ask("source", path=path, line=2),
                {"text": "one\ntwo\n", "read_from": path, "problems": []},
            )
        viewer.stop()

    def test_bytes_that_are_not_utf8(self):
        viewer = self.view_naming(self.source("caf\udce9.c", b"// caf\xe9\n"))
        (row,) = viewer.ask("functions")["rows"]
        (file,) = viewer.ask("code", function=row["function"])["files"]
        self.assertEqual(viewer.ask("source", path=file["file"])["text"], "// caf\\xe9\n")

    def test_only_files_that_the_line_tables_name(self):
        named, other = self.source("named.c", "x"), self.source("other.c", "x")
        viewer = self.view_naming(named)
        self.source("f0", "a function's name is no file")
        for path in other, "f0", "", f"{self.folder}/./named.c", f"{named}/../other.c", "profile.wick":
            viewer.ask("source", 404, path=path)
        self.assertEqual(viewer.ask("source", 404)["error"], "path: the profile names no such source file")

    def test_only_regular_text_files_of_bounded_size(self):
        os.mkfifo(self.folder / "pipe.c")
        (self.folder / "link.c").symlink_to("/proc/self/environ")
        os.truncate(self.source("huge.c", ""), 1 << 32)
        self.source("binary.c", b"\x7fELF\0")
        reasons = {
            "pipe.c": "not a regular file",
            "/dev/zero": "not a regular file",
            ".": "not a regular file",
            "/proc/self/environ": "not a regular file",
            "link.c": "not a regular file",
            "huge.c": "larger than 14 MiB",
            "binary.c": "not text",
            "absent.c": "No such file",
        }
        viewer = self.view_naming(*reasons)
        for path, reason in reasons.items():
            answer = viewer.ask("source", path=path)
            self.assertIsNone(answer["text"], path)
            (problem,) = answer["problems"]
            self.assertIn(reason, problem["message"])
            self.assertIn("--source-map", problem["hint"])
        viewer.stop()

    def test_a_file_that_may_not_match_is_shown_with_the_reason(self):
        newer, short = self.source("newer.c", "x\n", AFTER), self.source("short.c", "one\ntwo")
        viewer = self.view_naming(newer, short)
        for path, line, reason in (newer, 1, "changed since the recording"), (
            short,
            3,
            "has 2 lines, but line 3",
        ):
            answer = viewer.ask("source", path=path, line=line)
            self.assertTrue(answer["text"])
            (problem,) = answer["problems"]
            self.assertIn(reason, problem["message"])

    def test_source_map(self):
        self.source("here/a.c", "mapped")
        self.source("herex/a.c", "not a folder of the map")
        self.source("second/b.c", "second")
        unmoved = self.source("unmoved.c", "unmoved")
        maps = "/build/=here", "/build=second", "=second", f"{self.folder}=/absent"
        texts = {
            "/build/a.c": "mapped",
            "/build/b.c": "second",
            "b.c": "second",
            "/buildx/a.c": None,
            unmoved: "unmoved",
        }
        viewer = self.view_naming(*texts, options=[f"--source-map={pair}" for pair in maps])
        self.assertEqual({path: viewer.ask("source", path=path)["text"] for path in texts}, texts)


if __name__ == "__main__":
    harness.main()
