"""A run whose every wait is known, for the tests of reports and of the viewer."""

import profiles as p
from profiles import BLOCKED, MS, RUNNABLE, RUNNING, Sample, Thread, calls, life

MAIN, HOLDER = p.MAIN, Thread("app", 10, "holder", 11)


def by(waker, stack="", **more):
    return {"waker": waker, "waker_calls": calls(stack), **more}


# One second. The main thread's last samples are missing, and the holder has none.
SPANS = life(
    MAIN,
    (100, RUNNING),
    (300, BLOCKED, "main nap", p.SLEEP, by(p.TIMER)),
    (10, RUNNABLE, "main nap", p.WOKEN),
    (10, RUNNING),
    (200, BLOCKED, "main take", p.LOCK, by(HOLDER, "work hold", lock="table_lock", holder=HOLDER)),
    (10, RUNNING),
    (50, BLOCKED, "main take", p.LOCK, by(HOLDER, "work hold", lock="table_lock")),
    (20, RUNNING),
    (100, BLOCKED, "main fetch", p.PIPE, by(HOLDER, "work feed")),
    (40, RUNNABLE, "main compute", p.PREEMPTED),
    (100, p.STATE_UNKNOWN),
    (60, RUNNING),
) + life(
    HOLDER,
    (50, BLOCKED, "work await", p.CONDITION, by(MAIN, "main compute")),
    (550, BLOCKED, "work load", p.DISK, by(p.INTERRUPT)),
    (200, RUNNING),
    (200, BLOCKED, "work await", p.CONDITION, {"flags": p.OPEN}),
)
SAMPLES = [Sample(calls("main compute"), time=at * MS) for at in range(1, 101)]


def pool(count, *parts, first=100):
    return [
        span for tid in range(first, first + count) for span in life(Thread("app", 10, "pool", tid), *parts)
    ]


IDLE = pool(20, (1, RUNNING), (998, BLOCKED, "serve next_job", p.CONDITION), (1, RUNNING))
DEADLOCK = [
    span
    for thread, lock, holder in ((MAIN, "ledger", HOLDER), (HOLDER, "accounts", MAIN))
    for span in life(
        thread, (500, BLOCKED, "take", p.LOCK, {"lock": lock, "holder": holder, "flags": p.OPEN})
    )
]
# A second process gets the first one's tid for a thread.
REUSED = life(Thread("old", 20, "early", 7), (100, RUNNING), (300, BLOCKED, "nap", p.SLEEP)) + life(
    Thread("new", 30, "late", 7), (100, RUNNING), (400, BLOCKED, "fetch", p.PIPE), start=500 * MS
)


def write(path, spans=SPANS, samples=SAMPLES, recorder="bpf"):
    return p.write_profile(path, samples, {"recorder": recorder}, spans=spans)
