"""The check that keeps the folders of src/ apart finds what it should."""

import sys

import harness


class Layers(harness.TestCase):
    def findings(self, layer, code):
        (self.folder / layer).mkdir(exist_ok=True)
        source = self.write(f"{layer}/file.c", code)
        result = harness.run([sys.executable, harness.ROOT / "tools/check_layers.py", self.folder])
        source.unlink()
        harness.check(result, 1 if result.stdout else 0)
        return result.stdout

    def test_finds_each_kind_of_breach(self):
        for layer, code, finding in [
            ("query", '\n#include "symbol/symbolizer.h"', "file.c:2: query may include only"),
            ("base", '#include "base/../cli/table.h"', "base may include only"),
            ("os", "#include <cli/table.h>", "os may include only"),
            ("profile", "#include <unistd.h>", "must stay portable"),
            ("unwind", "#include <elfutils/libdw.h>", "must stay portable"),
            ("record", 'fprintf(stderr, "x");', "uses stderr"),
            ("os", "exit(1);", "uses exit"),
            ("elsewhere", "", "not among the layers"),
        ]:
            self.assertIn(finding, self.findings(layer, code))

    def test_accepts_what_is_allowed(self):
        for layer, code in [
            ("query", '#include "profile/profile.h"\n#include <string.h>'),
            ("export", '// not stdout\nfprintf(stream, "exit(");'),
            ("os", "_exit(127);"),
            ("cli", 'puts("x"); exit(0);'),
        ]:
            self.assertEqual(self.findings(layer, code), "")


if __name__ == "__main__":
    harness.main()
