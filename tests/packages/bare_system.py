"""This Debian system as a build would see it with only the packages that the manual requires.

It needs no privileges: PATH and the compiler's system headers become folders of links to those
packages' files, and CMake searches no system folder. probe.cmake checks that from inside the build.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
REQUIRED = ["g++", "python3-dev", "python3-venv", "git"]
HINTS = re.compile(r"CMAKE_|CUDA|PKG_CONFIG|PYTHON|SKBUILD_|.*FLAGS$|.*_ROOT$|(?!LD_).*PATH$")


def dpkg_query(*arguments):
    return subprocess.check_output(["dpkg-query", *arguments], text=True).splitlines()


def required_packages():
    """Those that are installed, with Debian's essential ones and all that they depend on."""
    fields = (
        "${db:Status-Status};${Package};${binary:Package};${Essential};${Pre-Depends},${Depends}"
    )
    rows = [line.split(";") for line in dpkg_query("--show", f"--showformat={fields}\n")]
    installed = {row[1]: row[2:] for row in rows if row[0] == "installed"}
    pending = REQUIRED + [name for name, row in installed.items() if row[1] == "yes"]
    found = set()
    while pending:
        name = pending.pop()
        if name in installed and installed[name][0] not in found:
            full_name, _, dependencies = installed[name]
            found.add(full_name)
            for choices in dependencies.split(","):
                names = re.findall(r"(?:^|\|)\s*([^\s:|]+)", choices)
                pending += [each for each in names if each in installed][:1]
    return sorted(found)


class BareSystem:
    def __init__(self, folder):
        self.folder = folder
        listing = dpkg_query("--listfiles", *required_packages())
        self.files = [Path(line) for line in listing if line.startswith("/")]
        if not folder.exists():
            self.make_links()

    def make_links(self):
        # Debian makes the first three as it installs. ccache only makes the builds quick.
        programs = [Path(shutil.which(name)) for name in ("cc", "c++", "awk", "ccache")]
        programs += [file for file in self.files if str(file.parent) in ("/bin", "/usr/bin")]
        links = {Path("bin", program.name): program for program in programs}
        links |= {
            file.relative_to("/"): file
            for file in self.files
            if file.is_relative_to("/usr/include")
        }
        for link, file in links.items():
            if file.is_file():
                (self.folder / link).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / link).symlink_to(file)

    def environment(self, venv):
        kept = {name: value for name, value in os.environ.items() if not HINTS.match(name)}
        return kept | {
            "PATH": f"{venv}/bin:{self.folder}/bin",
            "CXX": "c++",
            "CXXFLAGS": f"-isysroot {self.folder}",
            "CMAKE_TOOLCHAIN_FILE": str(HERE / "bare.cmake"),
        }

    def has_library(self, soname):
        return any(file.name == soname for file in self.files)
