"""Fills torch.compile's cache for a share of the layers."""

import sys

from bench.gpu.case import Case
from bench.gpu.layers import chosen


def main(device: str, pattern: str, worker: str, workers: str) -> None:
    for layer, channels_last in chosen(pattern)[int(worker) :: int(workers)]:
        try:
            case = Case(layer, channels_last, device)
            case.compiled()(*case.operands)
        except Exception as error:  # The timing meets it again, and reports it.
            print(f"{layer.name}: {type(error).__name__}")


if __name__ == "__main__":
    main(*sys.argv[1:])
