"""Writes .wick files whose every zone is known. As a program, writes the browser test's into a folder."""

import collections

from profiles import BLOCKED, LOCK, MAIN, MS, RUNNING, Sample, Span, Thread, calls, write_profile

ON_THREAD, ON_FIBRE, IN_PROCESS, IN_RECORDING, OF_LOCK = range(5)
BEGIN, END = 0, 2
LOCK_WAIT = 8
WORKER = Thread("app", 10, "worker", 11)
OTHER = Thread("other", 20, "other", 20)

# With no end it is unfinished, and with no start it is an end alone.
Zone = collections.namedtuple(
    "Zone",
    "name start end inside thread track own_name text flags file line",
    defaults=((), MAIN, ON_THREAD, "", "", 0, "app.c", 1),
)


def _add_zone(rows, zone, outermost, times):
    sites = rows.tables["zone site"]
    if zone.name not in sites:
        sites[zone.name] = len(sites) + 1
        rows.add("zone site", zone.line, 0, name=zone.name, other=zone.file)
    site, kind = sites[zone.name], outermost.track
    thread = 0 if kind == IN_RECORDING else rows.thread(outermost.thread)
    rest = site, len(times), zone.flags, kind, thread, site if kind == OF_LOCK else 0
    times.append(max(zone.start or 0, zone.end or 0))
    if zone.start is not None:
        rows.add("zone", zone.start, BEGIN, *rest, name=zone.own_name, other=zone.text)
    for inner in zone.inside:
        _add_zone(rows, inner, outermost, times)
    if zone.end is not None:
        rows.add("zone", zone.end, END, *rest)


def write_zones(path, zones, samples=(), spans=(), frames=(), values=(), readings=()):
    """`values` are the times and numbers of a plot named "load"; `readings`, benchmarks and times."""

    def more(rows):
        times = [0]
        rows.thread(MAIN)
        for zone in zones:
            _add_zone(rows, zone, zone, times)
        for time in frames:
            rows.add("frame mark", time, rows.thread(MAIN), name="frame")
        for time, number in values:
            rows.add("value", time, number, name="load")
        for benchmark, time in readings:
            rows.add("reading", time, name=benchmark, other="time")
        return max(times)

    return write_profile(path, samples, spans=spans, more=more)


def write_game(path, file="game.c"):
    """100 frames, 100 ms apart. Each has 4 ms of `physics` and 2 ms of `draw`. Frames 10, 30, 50, 70 and 90
    spend 20 ms more in rebuild(), and frames 20, 40 and 60 wait 30 ms for a lock that a worker holds."""
    zones, samples, spans = [], [], []

    def run(start, length, stack):
        samples.extend(Sample(calls(stack), time=start + ms * MS + MS // 2) for ms in range(length))
        spans.append(Span(start, start + length * MS, RUNNING))
        return start + length * MS

    for number in range(1, 101):
        start = time = (number - 1) * 100 * MS
        time = run(time, 4, "main physics")
        time = middle = run(time, 20, "main physics rebuild") if number % 20 == 10 else time
        if number in (20, 40, 60):
            time += 30 * MS
            spans.append(Span(middle, time, BLOCKED, calls("main draw take"), LOCK, lock="mutex"))
            zones.append(Zone("assets", middle, time, track=OF_LOCK, flags=LOCK_WAIT))
            zones.append(Zone("assets", start, time, thread=WORKER, track=OF_LOCK))
        time = run(time, 2, "main draw")
        tiny = [Zone("step", start + 100 * step, start + 100 * step + 40) for step in range(1, 201)]
        parts = [
            Zone("physics", start, middle, tiny, file=file, line=2),
            Zone("draw", middle, time, text=f"<b>frame</b> {number}", file=file, line=3),
        ]
        zones.append(Zone("frame", start, time, parts, file=file))
        run(time, 1, "main rest")
    frames = [number * 100 * MS for number in range(100)]
    return write_zones(path, zones, samples, spans, frames, [(time, time // MS) for time in frames])
