"""Says what will be measured, and fails if there is no GPU."""

import subprocess
import sys

import torch


def main(device: str) -> None:
    release = subprocess.run(["nvcc", "--version"], capture_output=True, text=True, check=True)
    print(f"nvcc {release.stdout.partition('release ')[2].splitlines()[0]}")
    print(f"PyTorch {torch.__version__}")
    if device == "cpu":
        return
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device. Without one, use --rehearse.")
    facts = torch.cuda.get_device_properties(0)
    print(f"{facts.name}, compute capability {facts.major}.{facts.minor}")
    print(f"{facts.multi_processor_count} multiprocessors, {facts.L2_cache_size >> 20} MiB of L2")


if __name__ == "__main__":
    main(sys.argv[1])
