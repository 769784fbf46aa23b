"""python -m calibration {report,calibrate,ablate} [job ...] [--kind NAME ...]"""

import argparse
import os

from calibration.ablation import ablate
from calibration.fit import calibrate
from calibration.report import report
from calibration.trials import FITTED_SEEDS, JOBS, load, one_thread


def main() -> None:
    parser = _parser()
    options = parser.parse_intermixed_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"there is no job {unknown.pop()!r}. Choose from {', '.join(JOBS)}.")
    for option, least in (("seeds", 1), ("first_seed", 0), ("workers", 1)):
        if (value := getattr(options, option)) is not None and value < least:
            parser.error(f"--{option.replace('_', '-')} must be at least {least}, not {value}.")
    one_thread()
    jobs = [load(name) for name in options.jobs or JOBS]
    for option, known in (
        ("kind", [kind.name for job in jobs for kind in job.kinds]),
        ("switch", [switch.name for job in jobs for switch in job.switches]),
    ):
        if unknown := set(getattr(options, option) or ()) - set(known):
            parser.error(f"there is no {option} {unknown.pop()!r}. Choose from {', '.join(known)}.")

    if barred := [
        kind.name
        for job in jobs
        for kind in job.kinds
        if kind.name in (options.kind or ()) and kind.sealed not in options.sealed
    ]:
        flag = "--sealed" if True in options.sealed else "--open"
        parser.error(f"{flag} leaves out the kind {barred[0]!r}. Drop one of the two options.")
    for job in jobs:
        kinds = [kind for kind in _named(job.kinds, options.kind) if kind.sealed in options.sealed]
        first = options.first_seed + FITTED_SEEDS * (options.command == "calibrate")
        seeds = range(first, first + (options.seeds or job.seeds[options.command]))
        if not kinds:
            continue
        if options.command == "report":
            report(job, kinds, seeds, options.workers)
        elif options.command == "calibrate":
            # Factors that suit a few kinds or seeds are for looking at, not for shipping.
            whole = not (options.kind or options.seeds)
            calibrate(job, kinds, seeds, options.workers, write=whole)
        elif switches := _named(job.switches, options.switch):
            ablate(job, kinds, seeds, options.workers, switches)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m calibration", description="Judge riesz on generated problems."
    )
    add = parser.add_argument
    add("command", choices=("report", "calibrate", "ablate"))
    add("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default all")
    add("--kind", action="append", help="only this kind; may be repeated")
    add("--switch", action="append", help="ablate only this part; may be repeated")
    only = {"dest": "sealed", "action": "store_const", "default": (False, True)}
    add("--sealed", const=(True,), help="only the sealed kinds", **only)
    add("--open", const=(False,), help="only the kinds that may be tuned on", **only)
    add(
        "--seeds", type=int, help="problems of each kind; with this or --kind, a fit is not written"
    )
    add("--first-seed", type=int, default=0)
    add("--workers", type=int, default=os.cpu_count())
    return parser


def _named(parts, names):
    return [part for part in parts if not names or part.name in names]


if __name__ == "__main__":
    main()
