"""python -m tests.simulation --seeds 1000, or --seed N to replay one with a trace."""

import argparse
import gc
import logging
import sys
import time
from collections import Counter
from pathlib import Path

from decile.cli import YOUNG_OBJECTS
from tests.simulation.referee import BreachError
from tests.simulation.storm import run_seed
from tests.simulation.template import Template
from tests.simulation.world import scratch_folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the first of them")
    parser.add_argument("--seed", type=int, help="replay this seed alone, with a trace")
    parser.add_argument("--preset", default="default", help="such as neutral")
    options = parser.parse_args()
    logging.disable()
    with scratch_folder() as folder:
        template = Template.at(Path(folder) / "template", options.preset)
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        if options.seed is not None:
            run_seed(template, options.seed, print)
            return 0
        return run_many(template, range(options.first, options.first + options.seeds))


def run_many(template, seeds):
    times, in_seeds, failed, start = Counter(), Counter(), 0, time.process_time()
    for seed in seeds:
        try:
            struck = run_seed(template, seed)
        except Exception as error:
            failed += 1
            print(
                f"Seed {seed} FAILED: {error if isinstance(error, BreachError) else repr(error)}", flush=True
            )
        else:
            times.update(struck)
            in_seeds.update(struck.keys())
    print(f"{'Fault':<30}{'Times':>8}{'Seeds':>8}")
    for fault in sorted(times):
        print(f"{fault:<30}{times[fault]:>8,}{in_seeds[fault]:>8,}")
    print(
        f"{len(seeds) - failed:,} of {len(seeds):,} seeds passed, in {time.process_time() - start:.0f} s of CPU."
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
