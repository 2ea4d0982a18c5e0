"""The section on reading .nettrace files. No other tool reads them here, so a checksum shows the limit."""

import json
import zipfile
from pathlib import Path

from lab import ROOT
from session import Session, interleave, medians

REAL = (
    "activity.nettrace",
    "eventpipe-dotnetcore3.0-win-x64-objver4.nettrace.zip",
    "only_managed_samples.nettrace.zip",
)
LEAST_RATE = 500  # thousand events a second


def measure(session: Session) -> None:
    lab = session.lab
    table = session.verdicts.table(
        "`wick report` of a .nettrace file",
        f"at least {LEAST_RATE} thousand events a second",
        ["events", "thousands/s", "MB/s", "cksum, MB/s"],
        digits=0,
    )
    for name in REAL:
        path, label = ROOT.parent / "shared" / "corpus" / "nettrace" / name, name.split(".nettrace")[0][:24]
        if not path.exists():
            table.row(label, {}, [])
            continue
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as files:
                path = Path(files.extract(files.namelist()[0], lab.folder))
        events = int(json.loads(lab.output([lab.wick, "info", path, "--json"]))["facts"]["records"])
        jobs = {
            "wick": lambda: lab.run([lab.wick, "report", path]),
            "cksum": lambda: lab.run(["cksum", path]),
        }
        seconds = medians(interleave(max(lab.rounds, 3), jobs), lambda run: run.wall)
        size = path.stat().st_size / 1e6
        figures = {
            "events": events,
            "thousands/s": events / 1e3 / seconds["wick"],
            "MB/s": size / seconds["wick"],
            "cksum, MB/s": size / seconds["cksum"],
        }
        table.row(label, figures, [figures["thousands/s"] >= LEAST_RATE])
