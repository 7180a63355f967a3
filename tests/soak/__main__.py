"""Play random fault histories against the real operator, on a simulated cluster."""

import argparse
import itertools
import math
import secrets
import sys
import time
from collections import Counter

from tests.soak.history import cut_down, play, report
from tests.soak.script import MOST_STEPS, random_script


def main():
    args = _arguments()
    if args.seed is not None:
        return _replay(random_script(args.seed, args.steps), shorten=args.cut_down)
    first = secrets.randbelow(10**9) if args.first is None else args.first
    deadline, counts, failed = time.monotonic() + 60 * args.minutes, Counter(), []
    for seed in itertools.count(first):
        script = random_script(seed, args.steps)
        trace = play(script)
        counts += trace.counts
        if trace.violation:
            failed.append(seed)
            brief = f"seed {seed}: {trace.violation}"
            print(brief if args.keep_going else report(script, trace), flush=True)
        if (failed and not args.keep_going) or time.monotonic() >= deadline:
            break
    print(", ".join(f"{what} {count}" for what, count in sorted(counts.items())))
    print(f"{seed - first + 1} histories (seeds {first} to {seed}), {len(failed)} failed")
    if failed:
        print(f'Replay with: make soak ARGS="--seed {failed[0]} --steps {args.steps}"')
    return 1 if failed else 0


def _replay(script, *, shorten):
    trace = play(script)
    if trace.violation and shorten:
        script = cut_down(script, trace.violation.kind)
        trace = play(script)
    print(report(script, trace))
    return 1 if trace.violation else 0


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    add = parser.add_argument
    add("--minutes", type=float, default=20, help="how long to run (default: 20)")
    add("--first", type=int, help="the first seed (default: a random one)")
    add("--steps", type=int, default=MOST_STEPS, help="the most edits and faults in a history")
    add("--keep-going", action="store_true", help="print one line for a failure, and go on")
    add("--seed", type=int, help="replay one history and print its trace")
    add("--cut-down", action="store_true", help="with --seed, drop the steps that do not matter")
    args = parser.parse_args()
    if not 0 < args.minutes < math.inf:
        parser.error("--minutes must be a positive number")
    if args.steps < 2:
        parser.error("--steps must be 2 or more")
    if args.cut_down and args.seed is None:
        parser.error("--cut-down needs the --seed of a history that fails")
    return args


if __name__ == "__main__":
    sys.exit(main())
