"""An installed wick, and the one in the Debian package, work away from the checkout."""

import functools
import re

import harness

BUILD = harness.WICK.parent


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


@functools.cache
def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for file, anchor in re.findall(r"\]\(([^#):]*)(?:#([^)]*))?\)", prose_of(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"{page.name} links to {file}#{anchor}"


class Install(harness.TestCase):
    def output_of(self, *command, **options):
        return harness.check(harness.run(command, cwd=self.folder, **options)).stdout

    def check_installation(self, prefix, *files):
        for file in *files, "bash-completion/completions/wick", "fish/vendor_completions.d/wick.fish":
            self.assertTrue((prefix / "share" / file).is_file(), file)
        self.assertIn("SYNOPSIS", self.output_of("man", "-M", prefix / "share/man", "wick"))
        manual = prefix / "share/doc/wick"
        for page in "README.md", "messages.md", "guides/leak.md":
            self.assertTrue((manual / page).is_file(), page)
        self.assertEqual([link for page in manual.rglob("*.md") for link in broken_links(page)], [])

        self.assertTrue((prefix / "include/wick.h").is_file())
        for file in "libwick.a", "libwick.so", "pkgconfig/wick.pc", "cmake/wick/wick-config.cmake":
            self.assertTrue(any(path.is_file() for path in prefix.glob(f"lib*/**/{file}")), file)

        wick = prefix / "bin/wick"
        self.assertNotRegex(self.output_of("readelf", "--dynamic", wick), "RPATH|RUNPATH")
        self.output_of(wick, "record", "--heap", "-o", "heap.wick", "--", "sh", "-c", "true")
        self.assertIn("alloc", self.wick_json("info", "heap.wick")["measures"])
        self.write("stacks.folded", "main;work 3\n")
        picture = self.output_of(wick, "flame", "stacks.folded", "-o", "-", ordinary=True)
        self.assertIn("<script", picture)
        self.assertEqual(picture, self.wick("flame", "stacks.folded", "-o", "-").stdout)

    def test_install_with_a_prefix_and_a_staging_folder(self):
        self.output_of("cmake", "--install", BUILD, "--prefix", "/opt", env={"DESTDIR": str(self.folder)})
        self.check_installation(self.folder / "opt", "zsh/site-functions/_wick")

    def test_debian_package(self):
        self.output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (package,) = self.folder.glob("wick_*.deb")
        self.output_of("dpkg-deb", "--extract", package, ".")
        self.check_installation(self.folder / "usr", "zsh/vendor-completions/_wick", "man/man1/wick.1.gz")

        depends = self.output_of("dpkg-deb", "--field", package, "Depends")
        needed = re.findall(r"NEEDED.*\[(lib.*)\]", self.output_of("readelf", "--dynamic", "usr/bin/wick"))
        self.assertTrue(needed)
        self.assertNotRegex(" ".join(needed), "archive|microhttpd", "these are loaded on first need")
        # Of a dependency's alternatives, only one is installed.
        owned = harness.run(["dpkg-query", "--listfiles", *re.findall(r"\bz?lib[\w.+-]+", depends)]).stdout
        for library in *needed, "libarchive.so.13", "libmicrohttpd.so.12":
            self.assertIn(f"/{library}\n", owned)


if __name__ == "__main__":
    harness.main()
