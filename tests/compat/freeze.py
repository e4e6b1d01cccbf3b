"""Freezes the installed release, which must be this checkout's, in a new folder. See README.md.

It needs the build of `scripts/test ctest`, whose library gives the programs' output.
"""

import doctest
import json
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import ndpool

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
HEADERS = ROOT / "include/ndpool"
BUILD = ROOT / "build/dev"

PAGES = sorted(ROOT.glob("docs/*/*.md"))
# Output that docs/reference/compatibility.md allows to change.
FREE_TO_CHANGE = re.compile(r"^(plan|refused): |describe\(|stats\(\)")
RUN = "ndpool run in.npy out.npy"
LAYER = "--from torch MaxPool2d kernel_size=3 stride=2 padding=1"
COMMANDS = [
    f"{RUN} --kernel 2",
    f"{RUN} --op min --kernel 3x3 --stride 2 --padding 1 --ceil-mode --indices indices.npy",
    f"{RUN} --op avg --kernel 2,3 --stride 1 --padding 0:1,1:0 --exclude-pad --memory 64M",
    f"{RUN} --op avg --kernel 2 --padding same --divisor-override 8",
    f"{RUN} --op sum --kernel 2 --dilation 2 --axes -1 --padding causal",
    f"{RUN} --op lp --p 3 --output-size 3x2",
    f"{RUN} --op blend --blend 0.25 --global",
    f"{RUN} --config FROZEN/burn/max_pool2d.v0.21.explicit.json --layer MaxPool2dConfig",
    f"{RUN} --op std --ddof 1 --kernel 3 --stride 1 --padding same --pad-mode reflect",
    f"{RUN} --op quantile --q 0.25 --method lower --kernel 2 --dtype float64",
    f"{RUN} --op mode --kernel 2 --missing 0 --min-count 4 --fill-value -1",
    f"{RUN} --op area --output-size 3x2",
    f"{RUN} --kernel 9",
    f"{RUN} --no-such-option",
    "ndpool stream --dtype float32 --channels 2 --length 10 --op max --kernel 3",
    "ndpool info --json",
    f"ndpool explain {LAYER} --shape 1,3,8,8 --json",
    f"ndpool translate {LAYER} --to keras --json",
    "ndpool translate --from torch --to keras MaxPool1d kernel_size=2 dilation=2 --json",
    "ndpool lint model.onnx --json",
    f"ndpool bench {LAYER} --shape 1,2,8,8 --json",
]
PICKLES = {
    "plain": 'Spec("max", 3)',
    "indices": 'Spec("min", (3, 2), (2, 1), ((1, 0), (0, 1)), (1, 2), ceil_mode=True, '
    'axes=(1, -1), return_indices=True, index_dtype="int32", index_base="tensor")',
    "average": 'Spec("avg", 3, 2, "same_lower", count_include_pad=False, min_rank=3, max_rank=4)',
    "divisor": 'Spec("avg", (3,), rounding="ceil_keep", divisor_override=7, '
    "allow_empty_windows=True)",
    "adaptive": 'Spec("lp", output_size=(None, 4), p=3.5)',
    "blend": 'Spec("blend", 2, blend=0.25, divisor="kernel")',
    "holes": 'Spec("std", 3, ddof=1, dtype="float64", missing=float("nan"), min_count=2, '
    "fill_value=-1)",
    "edges": 'Spec("quantile", (3, 3), 1, 1, q=0.25, method="nearest", '
    'pad_mode=("constant", "wrap"), pad_value=7)',
    "labels": 'Spec("mode", 2, missing=2**64 - 1)',
    "area": 'Spec("area", output_size=(3, 5))',
    "quantized": 'Spec("avg", 2, quantization=Quantization(0.5, 3, 0.25, -2, "half_away"))',
    "dialect": 'Spec.from_dialect("keras", "AveragePooling2D", pool_size=3, padding="same")',
}


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def run_program(source, scratch):
    compiler = "cc" if source.suffix == ".c" else "c++"
    standard = "-std=c99" if source.suffix == ".c" else "-std=c++20"
    libraries = [BUILD / "src/libndpool.a", "-fopenmp", "-lstdc++", "-lm", "-ldl"]
    output_of(compiler, standard, f"-I{ROOT}/include", source, *libraries, "-o", scratch / "run")
    return output_of(scratch / "run", cwd=scratch)


def freeze_programs(release, scratch):
    programs = release / "programs"
    shutil.copytree(
        ROOT / "examples", programs, ignore=shutil.ignore_patterns("CMakeLists.txt", "*.py")
    )
    shutil.copy(BUILD / "tests/install/cpp_page.cpp", programs / "manual.cpp")
    shutil.copy(BUILD / "tests/install/scratch/c/app.c", programs / "c_manual.c")
    for source in sorted(programs.iterdir()):
        lines = run_program(source, scratch).splitlines(keepends=True)
        kept = [line for line in lines if not FREE_TO_CHANGE.search(line)]
        # The manual's programs need only build and succeed.
        source.with_suffix(".expected").write_text("" if "manual" in source.stem else "".join(kept))
    (release / "include/ndpool").mkdir(parents=True)
    for name in ("ndpool.h", "export.h"):
        shutil.copy(HEADERS / name, release / "include/ndpool")


def freeze_c_header(release, scratch):
    code = re.sub(r"/\*.*?\*/", "", (HEADERS / "ndpool.h").read_text(), flags=re.DOTALL)
    constants = ["NDPOOL_MAX_RANK", *re.findall(r"(NDPOOL_\w+) =", code)]
    places = []
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code, re.DOTALL):
        for field in re.findall(r"(\w+)(?:\[\w+\])?;", body):
            places += [f"offsetof({name}, {field})", f"FIELD_SIZE({name}, {field})"]
    head = (
        '#include "ndpool/ndpool.h"\n\n#define FIELD_SIZE(type, field) sizeof(((type*)0)->field)\n'
        "#define CHECK(condition) _Static_assert(condition, #condition)\n\n"
    )
    prints = [f'printf("CHECK({each} == %d);\\n", (int){each});' for each in constants + places]
    prints.insert(len(constants), 'puts("\\n#if SIZE_MAX == UINT64_MAX");')
    source = scratch / "print.c"
    source.write_text(f"#include <stdio.h>\n{head}int main(void) {{ {''.join(prints)} }}")

    prototypes = re.findall(r"^NDPOOL_API ([^;]+;)", code, re.MULTILINE)
    names = ", ".join("(Function)" + re.search(r"(\w+)\(", each)[1] for each in prototypes)
    (release / "header.c").write_text(
        f"{head}{run_program(source, scratch)}#endif\n\n"
        "/* C refuses a second declaration that differs from the first. */\n"
        + "\n".join(re.findall(r"^typedef (?!struct)[^;]+;", code, re.MULTILINE) + prototypes)
        + f"\n\ntypedef void (*Function)(void);\nconst Function symbols[] = {{{names}}};\n\n"
        "int main(void) { return symbols[0] == NULL; }\n"
    )


def freeze_enums(release):
    includes = ["burn_ir", "ndpool", "tensorrt", "tract_pulse"]
    lines = [f'#include "ndpool/{name}.hpp"' for name in includes] + [""]
    for header in sorted(HEADERS.glob("*.hpp")):
        code = re.sub(r"//.*", "", header.read_text())
        for found in re.finditer(r"^( *)enum class (\w+)[^{]*\{(.*?)\}", code, re.M | re.S):
            before = code[: found.start()]
            scope = re.findall(r"^namespace (ndpool[\w:]*)", before, re.M)[-1:]
            if found[1]:
                scope += re.findall(r"^(?:class|struct) (?:NDPOOL_API )?(\w+)", before, re.M)[-1:]
            for name, value in re.findall(r"(\w+) = (-?\d+)", found[3]):
                enumerator = "::".join([*scope, found[2], name])
                lines.append(f"static_assert(static_cast<int>({enumerator}) == {value});")
    (release / "enums.cpp").write_text("\n".join(lines) + "\n")


def freeze_burn_files(release):
    """tests/dialects checks that ndpool saves these very texts."""
    shutil.copytree(ROOT / "tests/data/burn/config", release / "burn")
    for sample in ROOT.glob("tests/data/burn/ir/[A-Z]*"):
        compact = json.dumps(json.loads(sample.read_text()), separators=(",", ":"))
        (release / "burn" / sample.name).write_text(compact)


def freeze_python_examples(release):
    texts = [page.read_text().replace("```", "") for page in PAGES]
    texts += [getattr(ndpool, name).__doc__ for name in ndpool.__all__ if name[0] != "_"]
    names = ", ".join(name for name in ndpool.__all__ if name[0] != "_")
    blocks = [f">>> from ndpool import {names}\n"]
    for text in texts:
        block = ""
        for example in doctest.DocTestParser().get_examples(text):
            if not FREE_TO_CHANGE.search(example.source):
                block += ">>> " + example.source[:-1].replace("\n", "\n... ") + "\n" + example.want
        blocks += [block] * bool(block)
    (release / "examples.txt").write_text("\n".join(blocks))


def write_table(file, table):
    rows = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items()]
    file.write_text("{\n" + ",\n".join(rows) + "\n}\n")


def freeze_python(release, scratch):
    sys.path.append(str(ROOT / "tests/python"))
    import surface

    (release / "surface.txt").write_text("\n".join(sorted(surface.facts())) + "\n")
    outcomes = {
        line: surface.outcome_of(line, release, Path(tempfile.mkdtemp(dir=scratch)))
        for line in COMMANDS
    }
    write_table(release / "commands.json", outcomes)
    (release / "pickles").mkdir()
    pickles = {f"{name}.pickle": expression for name, expression in PICKLES.items()}
    for name, expression in pickles.items():
        spec = eval(expression, vars(ndpool).copy())
        (release / "pickles" / name).write_bytes(pickle.dumps(spec))
    write_table(release / "pickles.json", pickles)


def main():
    release = HERE / ".".join(ndpool.__version__.split(".")[:2])
    if release.exists():
        sys.exit(f"{release} is frozen already")
    release.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        freeze_programs(release, Path(scratch))
        freeze_c_header(release, Path(scratch))
        freeze_enums(release)
        freeze_burn_files(release)
        freeze_python_examples(release)
        freeze_python(release, Path(scratch))
    output_of("clang-format-14", "-i", *release.rglob("*.c"), *release.rglob("*.cpp"))


if __name__ == "__main__":
    main()
