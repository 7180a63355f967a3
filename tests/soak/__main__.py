"""Play random fault histories against the real operator, on a simulated cluster."""

import argparse
import contextlib
import functools
import itertools
import math
import secrets
import sys
import time
from collections import Counter

from tests.soak.history import cut_down, play, report
from tests.soak.jobs import in_order, play_seed
from tests.soak.mutation import mutated_script
from tests.soak.script import MOST_STEPS, random_script

DEFAULT_MINUTES = 20


def main():
    args = _arguments()
    maker = mutated_script if args.mutate else random_script
    make_script = functools.partial(maker, most_steps=args.steps)
    if args.seed is not None:
        return _replay(make_script(args.seed), shorten=args.cut_down)
    first = secrets.randbelow(10**9) if args.first is None else args.first
    minutes = args.minutes or (math.inf if args.histories else DEFAULT_MINUTES)
    deadline, counts, failed, played = time.monotonic() + 60 * minutes, Counter(), [], 0
    seeds = itertools.islice(itertools.count(first), args.histories)
    play_one = functools.partial(play_seed, make_script=make_script, brief=args.keep_going)
    with contextlib.closing(in_order(play_one, seeds, args.jobs)) as results:
        for seen, failure in results:
            if failure:
                failed.append(first + played)
                print(failure, flush=True)
            counts, played = counts + seen, played + 1
            if (failed and not args.keep_going) or time.monotonic() >= deadline:
                break
    print(", ".join(f"{what} {count}" for what, count in sorted(counts.items())))
    print(f"{played} histories (seeds {first} to {first + played - 1}), {len(failed)} failed")
    if failed:
        options = f"--seed {failed[0]} --steps {args.steps}" + " --mutate" * args.mutate
        print(f'Replay with: make soak ARGS="{options}"')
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
    add("--minutes", type=float, help=f"how long to run (default: {DEFAULT_MINUTES})")
    add("--histories", type=int, help="stop after so many; alone, it sets no time limit")
    add("--jobs", type=int, default=1, help="how many processes play (default: 1)")
    add("--first", type=int, help="the first seed (default: a random one)")
    add("--steps", type=int, default=MOST_STEPS, help="the most edits and faults in a history")
    add("--mutate", action="store_true", help="vary the pinned histories, which finds more faults")
    add("--keep-going", action="store_true", help="print one line for a failure, and go on")
    add("--seed", type=int, help="replay one history and print its trace")
    add("--cut-down", action="store_true", help="with --seed, drop the steps that do not matter")
    args = parser.parse_args()
    if args.minutes is not None and not 0 < args.minutes < math.inf:
        parser.error("--minutes must be a positive number")
    if args.histories is not None and args.histories < 1:
        parser.error("--histories must be 1 or more")
    if args.jobs < 1:
        parser.error("--jobs must be 1 or more")
    if args.steps < 2:
        parser.error("--steps must be 2 or more")
    if args.cut_down and args.seed is None:
        parser.error("--cut-down needs the --seed of a history that fails")
    return args


if __name__ == "__main__":
    sys.exit(main())
