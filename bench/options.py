"""The command line. Standard library only: it runs before the process is set up."""

import argparse
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from bench.layers import LAYOUTS, SUITES, Layer, load_layers
from bench.machine import cpu_flags, shim_path
from bench.peers import PEERS
from bench.results import Results

_BUILD = Path(__file__).resolve().parent.parent / "build" / "bench"


@dataclass(frozen=True)
class Options:
    work: dict[Layer, list[str]]  # each layer's layouts
    threads: list[int]
    peers: list[str]
    passes: int
    avx2: bool
    quick: bool
    alternatives: bool
    shims: Path
    stem: Path  # of the files to write
    earlier: tuple[Path, Results] | None


def _list_of(choices: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for word in text.split(","):
            if word not in choices:
                raise argparse.ArgumentTypeError(f"{word!r} is not one of {', '.join(choices)}")
        return list(dict.fromkeys(text.split(",")))

    return parse


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Times ndpool against its peers and the memory floor. Lists take commas.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    counts = [str(count) for count in range(1, len(os.sched_getaffinity(0)) + 1)]
    add("--suite", type=_list_of(SUITES), help=f"any of {', '.join(SUITES)}")
    add("--layer", metavar="PATTERN", help="layer names, with wildcards: 'yolo*,vgg_pool1'")
    add("--layout", type=_list_of(LAYOUTS), help="cf (channels-first), cl (channels-last)")
    add("--threads", type=_list_of(counts), help="thread counts (default: 1,2)")
    add("--peers", type=_list_of([*PEERS, "none"]), help=f"any of {', '.join(PEERS)}, or none")
    add("--passes", type=int, metavar="N", help="over each row (default: 5, or 3 with --quick)")
    add("--avx2", action="store_true", help="cap ndpool, and the peers that allow it, to AVX2")
    add("--quick", action="store_true", help="only ndpool and the floor, by default on 32 layers")
    add("--alternatives", action="store_true", help="--quick, and every other kernel that applies")
    add("--against", type=Path, metavar="JSON", help="earlier results, for --quick's peer times")
    add("--shims", type=Path, metavar="DIR", help="use these built modules; set up nothing")
    add("--out", type=Path, metavar="DIR", help="for the results (default: build/bench/results)")
    return parser


def _select_work(args: argparse.Namespace) -> dict[Layer, list[str]]:
    suites = args.suite or (["layers"] if args.quick and not args.layer else SUITES)
    patterns = (args.layer or "*").split(",")
    work = {}
    for layer in load_layers():
        # One channel has one layout. The 32 layers count in both, to keep their means comparable.
        both = layer.channels > 1 or layer.suite == "layers"
        layouts = [layout for layout in args.layout or LAYOUTS if both or layout == "cf"]
        if layouts and layer.suite in suites and any(fnmatchcase(layer.name, p) for p in patterns):
            work[layer] = layouts
    return work


def _load_earlier(path: Path, avx2: bool) -> Results:
    try:
        earlier = Results.load(path)
    except OSError as error:
        raise ValueError(f"--against: cannot read {str(path)!r}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(f"--against: {str(path)!r} is not this benchmark's JSON") from None
    if earlier.avx2 != avx2:
        fix = "add" if earlier.avx2 else "drop"
        raise ValueError(f"--against: {str(path)!r} had another cap; {fix} --avx2 to match it")
    return earlier


def _options(args: argparse.Namespace) -> Options:
    args.quick |= args.alternatives
    work = _select_work(args)
    if not work:
        raise ValueError("no layer passes the filters; the names are in bench/*workloads.json")
    if args.passes is not None and args.passes < 1:
        raise ValueError(f"--passes must be at least 1, not {args.passes}")
    if args.quick and args.peers:
        raise ValueError("--quick times no peers; drop it or --peers")
    if args.against and not args.quick:
        raise ValueError("--against needs --quick")
    if args.avx2 and "avx2" not in cpu_flags():
        raise ValueError("--avx2: this processor has no AVX2")
    if args.shims and not shim_path(args.shims, "ndpool").exists():
        raise ValueError(f"--shims: {str(args.shims)!r} has no bench_ndpool.so; build bench_shims")

    # A part never replaces the files of a whole run, which --quick reads.
    filters = (args.suite, args.layer, args.layout, args.threads, args.peers, args.passes)
    name = "quick" if args.quick else "partial" if any(filters) else "full"
    folder, cap = args.out or _BUILD / "results", "-avx2" * args.avx2
    against, whole = args.against, folder / f"full{cap}.json"
    if args.quick and not against and whole.exists():
        against = whole
    threads = args.threads or [1, 2][: len(os.sched_getaffinity(0))]
    return Options(
        work=work,
        threads=sorted(map(int, threads)),
        peers=[] if args.quick else [name for name in PEERS if name in (args.peers or PEERS)],
        passes=args.passes or (3 if args.quick else 5),
        avx2=args.avx2,
        quick=args.quick,
        alternatives=args.alternatives,
        shims=args.shims or _BUILD / "bench",
        stem=folder / f"{name}{cap}",
        earlier=(against, _load_earlier(against, args.avx2)) if against else None,
    )


def parse_options() -> Options:
    parser = _parser()
    try:
        return _options(parser.parse_args())
    except ValueError as error:
        parser.exit(2, f"error: {error}\n")
