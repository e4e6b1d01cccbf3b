# shellcheck shell=bash
# Set-up shared by the scripts in this folder. Source it; it leaves the working directory alone.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD_TOOLS=(nanobind numpy scikit-build-core)
export PIP_DISABLE_PIP_VERSION_CHECK=1
# Otherwise pip's build calls the same compiler by another name, and ccache sees a different one.
export CXX=${CXX:-c++}

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# need_packages PKG...: installs those of the Debian or Ubuntu packages that are missing.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu; assuming that it has the equivalents of: $*"
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "run this as root first: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  say "Installing ${missing[*]}"
  {
    flock 9 # Stages that run side by side take turns.
    # One unreachable third-party source fails the update, but need not stop the install.
    "${apt[@]}" update || true
    "${apt[@]}" -o DPkg::Lock::Timeout=120 install -y --no-install-recommends "${missing[@]}" \
      >/dev/null || die "could not install ${missing[*]}"
  } 9<"$ROOT/scripts"
}

# need_clang: installs the compiler that cmake/clang.cmake prefers, with the sanitizers' libraries
# and the tools that read their reports, and puts them first on the PATH.
need_clang() {
  (need_packages clang-22 libclang-rt-22-dev llvm-22) || need_packages clang libclang-rt-dev llvm
  [[ ! -d /usr/lib/llvm-22/bin ]] || PATH=/usr/lib/llvm-22/bin:$PATH
}

# use_venv NAME: activates build/venv-NAME, making it first unless it is there and whole.
# It can build the Python package. PYTHON chooses the interpreter.
use_venv() {
  local venv=$ROOT/build/venv-$1
  if [[ -z ${PYTHON:-} && $(command -v python3 || echo /usr/bin/python3) =~ ^(/usr)?/bin/ ]]; then
    need_packages python3 python3-venv python3-dev
  fi
  # A virtual environment records its own path, so one that has been moved is made again.
  if [[ $(cat "$venv/made-at" 2>/dev/null) != "$venv" || ! -x $venv/bin/python ]]; then
    say "Making ${venv#"$ROOT"/}"
    "${PYTHON:-python3}" -m venv --clear "$venv" || die "could not make $venv"
    echo "$venv" >"$venv/made-at"
  fi
  # shellcheck disable=SC1091
  source "$venv/bin/activate"
}

# pip_install_checkout [EXTRAS]. Most of PyTorch is never imported, so nothing is byte-compiled.
pip_install_checkout() {
  # Isolation would put the build tools at a new path each time, and so force a full rebuild.
  python -m pip install --quiet --no-compile "${BUILD_TOOLS[@]}"
  python -m pip install --quiet --no-compile --no-build-isolation "$ROOT${1:+[$1]}"
}

# install_dependencies EXTRA: installs what the extra needs. It compiles nothing, so ndpool itself
# cannot be imported until install_ndpool has run.
install_dependencies() {
  say "Installing the packages for ndpool[$1]"
  # uv unpacks PyTorch much faster, but would not follow pip's choice of an index.
  if [[ $(python -m pip config list) != *index* ]] && python -m pip install --quiet uv &&
    python -m uv pip install --quiet --no-cache --requirements "$ROOT/pyproject.toml" --extra "$1" \
      "${BUILD_TOOLS[@]}"; then
    return
  fi
  SKBUILD_WHEEL_CMAKE=false pip_install_checkout "$1"
}

# install_ndpool [EXTRAS]: builds this checkout and installs it in the active environment. The
# scripts share one build folder, so the engine compiles once. WHEEL_BUILD names another.
install_ndpool() {
  need_packages g++ cmake ninja-build
  say "Building and installing ndpool"
  SKBUILD_BUILD_DIR="$ROOT/build/${WHEEL_BUILD:-wheel}-{wheel_tag}" pip_install_checkout "$@"
}

# run_benchmark MODULE "PEERS" [ARGUMENT...]: installs the peers and ndpool, and runs bench.MODULE.
# The second line of the calling script is its help.
run_benchmark() {
  if [[ ${*:3} == -h || ${*:3} == --help ]]; then
    sed -n '2s/^# //p' "$0"
    exit
  fi
  cd "$ROOT" || exit
  use_venv bench
  # shellcheck disable=SC2086
  python -m pip install --quiet $2
  SKBUILD_CMAKE_DEFINE=NDPOOL_CUDA=OFF install_ndpool
  exec python -m "bench.$1" "${@:3}"
}
