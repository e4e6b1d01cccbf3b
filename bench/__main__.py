"""Runs the benchmark on modules that are already built. scripts/bench also builds them."""

import shlex
import sys
import time
from pathlib import Path

from bench import alternatives, machine, report
from bench.options import Options, parse_options
from bench.results import Results


def _measure(options: Options) -> Results:
    started, used_by_others = time.perf_counter(), machine.seconds_used_by_others()
    onednn = machine.shim_path(options.shims, "onednn") if "onednn" in options.peers else None
    machine.prepare_process(options.avx2, onednn)
    from bench import runner  # Only now may NumPy and the contenders load.

    own = ["ndpool", "floor", *["alternatives"] * options.alternatives]
    libraries, missing = runner.load_libraries([*own, *options.peers], options.shims, options.avx2)
    for name in own:
        if name in missing:
            raise SystemExit(f"error: {missing[name]}; run scripts/bench to build it")
    results = Results(
        command=shlex.join(["scripts/bench", *sys.argv[1:]]),
        machine=machine.describe_machine(),
        versions={name: library.version for name, library in libraries.items()},
        missing=missing,
        avx2=options.avx2,
        peers_from=options.earlier[0].name if options.earlier else None,
    )
    for note in report.caveats(results):
        print(note, file=sys.stderr)

    earlier = {row.key: row for row in options.earlier[1].rows} if options.earlier else {}
    total = sum(map(len, options.work.values())) * len(options.threads)
    for row in runner.run_rows(options.work, options.threads, libraries, options.passes):
        if row.key in earlier:
            row.borrow_peers(earlier[row.key])
        results.rows.append(row)
        line = report.progress_line(row, verbose=options.quick)
        print(f"[{len(results.rows):3}/{total}] {line}", file=sys.stderr, flush=True)
    results.seconds = time.perf_counter() - started
    results.other_load = (machine.seconds_used_by_others() - used_by_others) / results.seconds
    return results


def _write(results: Results, options: Options) -> list[Path]:
    table, data, picture = (options.stem.with_suffix(end) for end in (".md", ".json", ".png"))
    table.write_text(report.markdown(results), encoding="utf-8")
    data.write_text(results.to_json(), encoding="utf-8")
    picture.unlink(missing_ok=True)  # It would show an earlier run.
    if options.quick:
        return [table, data]
    from bench import chart  # Matplotlib is slow to import.

    return [table, data, picture] if chart.draw(results, picture) else [table, data]


def main() -> int:
    options = parse_options()
    try:
        options.stem.parent.mkdir(parents=True, exist_ok=True)
        results = _measure(options)
        print(f"\n{report.summary(results)}\n")
        if options.alternatives:
            print(f"{alternatives.summary(results.rows)}\n")
        written = _write(results, options)
    except OSError as error:
        raise SystemExit(f"error: {error}") from None
    except KeyboardInterrupt:
        return 130
    print(f"{len(results.rows)} rows in {results.seconds:.0f} s. Wrote", *written)
    return int(any({"ndpool", "alternatives"} & row.faults.keys() for row in results.rows))


if __name__ == "__main__":
    sys.exit(main())
