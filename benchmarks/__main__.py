"""Print each figure beside its target. The exit status is 1 if a target is missed."""

import argparse
import sys
import time
import traceback

from adbench.backends import registry, versions
from adbench.backends.pool import Pool
from benchmarks import (
    answers,
    checking,
    frameworks,
    generated,
    handover,
    hardiness,
    outside,
    repeatability,
    scale,
    service,
)
from benchmarks.bench import Bench, SkippedError

SECTIONS = {
    "generated": generated.against_hand_written,
    "rivals": generated.rivals,
    "kalman": generated.small_arrays,
    "round-trip": frameworks.round_trip,
    "reading": frameworks.cost_of_reading,
    "frameworks": outside.frameworks,
    "libraries": outside.libraries,
    "long-loop": generated.long_loop,
    "answer": answers.time_to_the_answer,
    "checking": answers.cost_of_checking,
    "posteriors": checking.on_posteriors,
    "network": checking.on_a_network,
    "repeatability": repeatability.between_runs,
    "ties": repeatability.ties,
    "long-run": repeatability.long_run,
    "overhead": handover.overhead,
    "new-data": handover.new_data,
    "stan": handover.against_stan,
    "listing": service.listing,
    "refusals": hardiness.refusals,
    "large-bodies": hardiness.large_bodies,
    "load": hardiness.load,
    "kills": hardiness.kills,
    "many-rows": scale.many_rows,
    "growth": scale.growth,
    "large": scale.large,
}


def main() -> int:
    described = "\n".join(f"  {name:14} {section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"sections:\n{described}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="section", help="the default is all of them")
    parser.add_argument("--quick", action="store_true", help="fewer cases and repeats, and smaller sizes")
    parser.add_argument(
        "--backends", default=",".join(registry.standard_backends()), help="names with commas"
    )
    options = parser.parse_args()
    backends, standard = options.backends.split(","), registry.standard_backends()
    if unknown := {*options.sections} - {*SECTIONS} | {*backends} - {*standard}:
        parser.error(f"unknown: {', '.join(unknown)}. Choose from {', '.join([*SECTIONS, *standard])}.")
    print(", ".join(f"{name} {value}" for name, value in versions.hardware().items() if name != "host"))
    with Pool() as pool:
        bench = Bench(pool, backends, options.quick)
        for name in options.sections or SECTIONS:
            print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
            start = time.perf_counter()
            try:
                SECTIONS[name](bench)
            except SkippedError as reason:
                print(f"  skipped: {reason}")
            except Exception:
                traceback.print_exc()
                bench.missed.append(f"{name} did not finish")
            print(f"  ({time.perf_counter() - start:.0f} s)", flush=True)
    print(f"\nMissed: {'; '.join(bench.missed)}." if bench.missed else "\nEvery measured target is met.")
    return int(bool(bench.missed))


if __name__ == "__main__":
    sys.exit(main())
