"""Follows the pages of docs/guides at full scale, and remakes their pictures."""

import guides
import harness


@guides.needs_sudo
class Pictures(guides.TestCase):
    def draw(self, name, file, height, *actions):
        """Shows a profile in the viewer, and an SVG as it is."""
        url = (self.folder / file).as_uri()
        if file.endswith(".wick"):
            url = self.start_wick("view", "--no-open", file).stdout.readline().strip()
        for step in self.steps:
            print(f"\n{step.commands}{step.output}\n(status {step.status})")
        shot, picture = self.home / "shot.png", guides.PAGES / f"{name}.png"
        camera = harness.ROOT / "tests/browser/screenshot.mjs"
        harness.check(harness.run(["node", camera, url, shot, height, *actions]))
        harness.check(harness.run(["pngquant", "--force", "--nofs", "--strip", "-o", picture, 64, shot]))

    def test_memmove(self):
        self.follow("memmove", {})
        self.draw("memmove", "memmove.svg", 400)

    def test_container(self):
        self.follow_container({})
        self.draw("container", "cache.svg", 620)

    def test_latency(self):
        self.follow_latency({})
        self.draw("latency", "profile.wick", 660, "6", "write")

    def test_leak(self):
        self.follow("leak", {})
        self.draw("leak", "profile.wick", 700, "8")

    def test_regression(self):
        self.follow("regression", {})
        self.draw("regression", "change.svg", 400)


if __name__ == "__main__":
    harness.main()
