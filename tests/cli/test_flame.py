"""The flame graph as a file, and how output files are written. tests/browser has its behaviour."""

import os
import resource
import signal
import stat
import unittest
from xml.etree import ElementTree

import harness

SVG = "{http://www.w3.org/2000/svg}"
STACKS = "app;main;parse;read_[k] 60\napp;main;draw;line_[i] 30\napp;[cut];deep 10\n"


def boxes(svg):
    """The still picture's boxes: from the name to the classes, the rectangle and the tooltip."""
    found = {}
    for group in ElementTree.fromstring(svg).iter(SVG + "g"):
        tooltip = group.findtext(SVG + "title")
        if tooltip:
            place = {key: float(value) for key, value in group.find(SVG + "rect").attrib.items()}
            name = tooltip.rsplit(" (", 1)[0]
            found[name] = {"style": group.get("class").split(), "tooltip": tooltip, **place}
    return found


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(SVG + "text")]


class Picture(harness.TestCase):
    def draw(self, content, *options):
        return self.wick("flame", self.write("in.folded", content), *options).stdout

    def test_widths_follow_weights(self):
        found = boxes(self.draw(STACKS))
        self.assertEqual(found["parse"]["tooltip"], "parse (60 samples, 60.00%)")
        for name, share in {"main": 0.9, "parse": 0.6, "line": 0.3, "[cut]": 0.1}.items():
            self.assertAlmostEqual(found[name]["width"] / found["all"]["width"], share, delta=0.002)
        self.assertEqual(found["read"]["x"], found["parse"]["x"])
        self.assertLess(found["read"]["y"], found["parse"]["y"])

    def test_colours_have_a_meaning_and_a_legend(self):
        svg = self.draw(STACKS)
        for name, style in {"read": "kernel", "line": "inlined", "[cut]": "marker"}.items():
            self.assertIn(style, boxes(svg)[name]["style"])
        self.assertLessEqual({"kernel 60.0%", "user code 40.0%", "inlined"}, set(texts(svg)))

    def test_inverted_hangs_from_the_innermost_functions(self):
        found = boxes(self.draw(STACKS, "--invert"))
        self.assertLess(found["all"]["y"], found["read"]["y"])
        self.assertEqual(found["read"]["y"], found["deep"]["y"])
        self.assertLess(found["read"]["y"], found["parse"]["y"])

    def test_the_header_says_what_is_shown(self):
        self.assertIn("100 samples · 10.0% of stacks cut", texts(self.draw(STACKS)))
        shown = texts(self.draw(STACKS + "nonsense\n", "--focus", "parse"))
        self.assertEqual(shown[0], "in.folded")
        self.assertRegex("\n".join(shown), r"60 samples · --focus parse \(60.0% of the profile\).*\nLine 4")

    def test_a_narrow_box_keeps_a_methods_class(self):
        package = "org.example.some_very_long_name_of_a_package.and_another_one_inside_it"
        methods = ["Attr.attribTree", "Attr.<init>", "List`1[System.Int32].Add", "Shop..ctor"]
        names = [f"{package}.{method}" for method in methods] + [f"{package}.isra.0"]
        shown = texts(self.draw("".join(f"main;{name} 1\n" for name in names)))
        self.assertLessEqual(set(methods), set(shown))
        self.assertNotIn("isra.0", shown)

    def test_any_name_gives_well_formed_xml(self):
        every_byte = bytes(byte for byte in range(1, 256) if byte not in b";\n")
        names = [b"</text><script>alert(1)</script>", b"a<b>&\"'", b"]]>", "\ufffe\u202e漢字".encode(),
                 b"\xed\xa0\x80\xf4\x90\x80\x80", every_byte]
        svg = self.draw(b"".join(b"main;" + name + b" 1\n" for name in names), "--title", "<b>&\x01\udcff")
        self.assertEqual(len(ElementTree.fromstring(svg).findall(f".//{SVG}script")), 1)
        self.assertLessEqual({names[0].decode(), names[1].decode(), "]]>"}, set(boxes(svg)))
        self.assertEqual(texts(svg)[0], r"<b>&\x01\xff")

    def test_deep_stacks_give_a_picture_of_ordinary_size(self):
        svg = self.draw(";".join(f"f{n}" for n in range(100000)) + " 1\n")
        self.assertLess(int(ElementTree.fromstring(svg).get("height")), 2000)
        self.assertIn("[deeper frames]", texts(svg))
        self.assertIn("all", boxes(svg))

    def test_long_recursion_is_one_box(self):
        found = boxes(self.draw("main;" + "walk;" * 2000 + "leaf 5\n"))
        self.assertEqual(set(found), {"all", "main", "walk ×2000", "leaf"})

    def test_the_file_stays_small_and_the_weights_right(self):
        svg = self.draw("main;hot 300000\n" + "".join(f"main;cold;function_{n} 1\n" for n in range(300000)))
        self.assertLess(len(svg), 2500000)
        self.assertEqual(boxes(svg)["[left out]"]["tooltip"], "[left out] (300,000 samples, 50.00%)")

    def test_an_empty_profile_is_a_message(self):
        result = self.wick("flame", self.write("in", "main 0\n"), "-o", "out.svg", status=1)
        self.assertIn("no samples", result.stderr)
        self.assertEqual(os.listdir(self.folder), ["in"])


class Output(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.write("in", STACKS)
        self.picture = self.wick("flame", "in").stdout
        self.out = self.folder / "out.svg"

    def test_a_terminal_gets_a_file(self):
        self.assertIn("wrote flame.svg", self.wick_on_terminal("flame", "in"))
        self.assertEqual((self.folder / "flame.svg").read_text(), self.picture)

    def test_a_terminal_gets_no_binary(self):
        self.assertIn("binary", self.wick_on_terminal("export", "in", "--format", "wick"))

    def test_the_file_is_private(self):
        self.write("out.svg", "old").chmod(0o666)
        self.wick("flame", "in", "-o", "out.svg")
        self.assertEqual((self.out.read_text(), stat.S_IMODE(self.out.stat().st_mode)), (self.picture, 0o600))

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_under_sudo_it_belongs_to_the_caller(self):
        self.wick("flame", "in", "-o", "out.svg", env={"SUDO_UID": "1234", "SUDO_GID": "5678"})
        self.assertEqual((self.out.stat().st_uid, self.out.stat().st_gid), (1234, 5678))

    def test_a_failure_leaves_the_previous_file(self):
        def allow_little():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.write("out.svg", "old")
        self.wick("flame", "absent", "-o", "out.svg", status=1)
        result = self.wick("flame", "in", "-o", "out.svg", status=1, preexec_fn=allow_little)
        self.assertIn("cannot write out.svg", result.stderr)
        self.assertEqual((self.out.read_text(), sorted(os.listdir(self.folder))), ("old", ["in", "out.svg"]))

    def test_a_full_disk_is_reported(self):
        with open("/dev/full", "w") as full:
            self.assertIn("No space left", self.wick("flame", "in", stdout=full, status=1).stderr)

    def test_a_link_is_followed(self):
        (self.folder / "link.svg").symlink_to("out.svg")
        self.wick("flame", "in", "-o", "link.svg")
        self.assertEqual(self.out.read_text(), self.picture)

    def test_a_fifo_is_written_in_place(self):
        os.mkfifo(self.out)
        process = self.start_wick("flame", "in", "-o", "out.svg", env={"SUDO_UID": "1234"})
        self.assertEqual((self.out.read_text(), process.wait()), (self.picture, 0))
        self.assertTrue(self.out.is_fifo())
        self.assertEqual(self.out.stat().st_uid, os.geteuid())

    def test_standard_output_by_name_keeps_its_position(self):
        with open(self.write("log", "first\n"), "a") as log:
            self.wick("flame", "in", "-o", "/dev/stdout", stdout=log)
        self.assertEqual((self.folder / "log").read_text(), "first\n" + self.picture)

    def test_profiles_are_not_overwritten_by_a_slip(self):
        self.assertIn("would be lost", self.wick("flame", "in", "-o", "./in", status=2).stderr)
        self.assertIn("named like a profile", self.wick("flame", "in", "-o", "run.wick", status=2).stderr)

    def test_places_that_cannot_be_written(self):
        for path, words in {"absent/out.svg": "No such file", ".": "Is a directory"}.items():
            self.assertIn(words, self.wick("flame", "in", "-o", path, status=1).stderr)


if __name__ == "__main__":
    harness.main()
