"""Show the version, the instruction sets and the thread count."""

import argparse
import json

from .. import build_info, get_num_threads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(arguments: argparse.Namespace) -> None:
    info = build_info()
    threads = get_num_threads()
    if arguments.json:
        print(json.dumps({**info, "threads": threads}))
        return
    print(f"ndpool {info['version']}")
    print(f"compiler:        {info['compiler']}")
    print(f"instruction set: {info['isa']} (available: {', '.join(info['available_isas'])})")
    print(f"threads:         {threads} ({'OpenMP' if info['openmp'] else 'built without OpenMP'})")
    print(f"CUDA:            {'built' if info['cuda'] else 'not built'}")
