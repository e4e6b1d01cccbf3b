"""Runs each of cuda_check's groups in a process of its own.

After a kernel's fault every CUDA call in its process fails, which would hide the later groups.
"""

import subprocess
import sys


def main(program: str, kind: str, seconds_each: str) -> None:
    names = subprocess.check_output([program, "--list", kind], text=True).split()
    failed = []
    for name in names:
        try:
            subprocess.run([program, name], check=True, timeout=float(seconds_each))
        except subprocess.SubprocessError as error:
            print(error, flush=True)
            failed.append(name)
    if failed or not names:
        sys.exit(f"{len(failed)} of {len(names)} groups failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
