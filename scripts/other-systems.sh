# shellcheck shell=bash
# The stages of scripts/test that build for another processor or operating system.

# build_googletest FOLDER CMAKE_OPTION...: installs it in FOLDER/prefix.
build_googletest() {
  need_packages googletest
  cmake -S /usr/src/googletest -B "$1/googletest" -DCMAKE_INSTALL_PREFIX="$1/prefix" "${@:2}"
  cmake --build "$1/googletest" --target install >/dev/null
}

stage_emulated() {
  need_packages qemu-user g++-aarch64-linux-gnu
  export NDPOOL_TEST_SCALE=${NDPOOL_TEST_SCALE:-0.25}
  configure
  cmake --build --preset dev --target engine_test
  qemu-x86_64 -cpu qemu64 build/dev/tests/engine/engine_test --gtest_brief=1

  local arm=$ROOT/build/aarch64
  local cross=(-G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_INSTALL_PREFIX="$arm/prefix")
  build_googletest "$arm" "${cross[@]}" -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc
  cmake -B "$arm/ndpool" "${cross[@]}" -DBUILD_TESTING=ON -DNDPOOL_WERROR=ON -DNDPOOL_JSON=OFF \
    -DNDPOOL_CUDA=OFF
  cmake --build "$arm/ndpool" --target engine_test registry_test
  local name
  for name in engine registry; do
    qemu-aarch64 -L /usr/aarch64-linux-gnu "$arm/ndpool/tests/$name/${name}_test" --gtest_brief=1
  done
}

# The C++ and C tests with the static library, and then the C programs with the DLL.
stage_windows() {
  need_build_tools
  need_clang
  need_packages g++-mingw-w64-x86-64-posix lld-22 wine wine64
  local windows=$ROOT/build/windows
  export NDPOOL_TEST_SCALE=${NDPOOL_TEST_SCALE:-0.25} WINEPREFIX=$windows/wine WINEDEBUG=-all
  export LC_ALL=C.UTF-8 # Wine spells file names in the locale's encoding.
  local cross=(-G Ninja --log-level=WARNING --toolchain "$ROOT/cmake/windows.cmake"
    -DCMAKE_FIND_ROOT_PATH="$windows/prefix")
  build_googletest "$windows" "${cross[@]}"
  # nlohmann/json is headers only, so the host's copy serves.
  cp -ru /usr/include/nlohmann "$windows/prefix/include"
  cp -ru /usr/share/cmake/nlohmann_json "$windows/prefix/lib/cmake"
  wineboot --init 2>/dev/null

  cross+=(-DBUILD_TESTING=ON -DNDPOOL_WERROR=ON -DNDPOOL_JSON=ON -DNDPOOL_ISAS="${NDPOOL_ISAS:-avx2}"
    -DNDPOOL_OPENMP=OFF -DNDPOOL_SLOW_TESTS=OFF)
  cmake -B "$windows-static" "${cross[@]}"
  cmake --build "$windows-static"
  ctest --test-dir "$windows-static" --output-on-failure --no-tests=error --parallel "$JOBS"

  cmake -B "$windows-dll" "${cross[@]}" -DBUILD_SHARED_LIBS=ON
  cmake --build "$windows-dll" --target c_quickstart_test
  WINEPATH=$windows-dll/src ctest --test-dir "$windows-dll" --output-on-failure --no-tests=error \
    -R '^c_quickstart$'
}

# Links the shared library and a program for macOS on Arm, and compiles the Python module's sources
# against this machine's Python headers. Nothing runs.
stage_macos() {
  need_build_tools
  use_venv macos
  python -m pip install --quiet ziglang nanobind numpy
  local macos=$ROOT/build/macos tool
  export ZIG_GLOBAL_CACHE_DIR=$macos/zig-cache
  mkdir -p "$macos"
  for tool in cc c++ ar ranlib; do
    printf '#!/bin/sh\nexec "%s" -m ziglang %s %s "$@"\n' "$VIRTUAL_ENV/bin/python" $tool \
      "$([[ $tool == c* ]] && echo -target aarch64-macos.13.3 -g0)" >"$macos/$tool"
    chmod +x "$macos/$tool"
  done
  cmake -B "$macos/ndpool" -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Darwin \
    -DCMAKE_SYSTEM_PROCESSOR=arm64 -DCMAKE_CXX_COMPILER="$macos/c++" -DCMAKE_CXX_COMPILER_LAUNCHER= \
    -DCMAKE_AR="$macos/ar" -DCMAKE_RANLIB="$macos/ranlib" -DCMAKE_INSTALL_NAME_TOOL=/bin/true \
    -DBUILD_SHARED_LIBS=ON -DNDPOOL_WERROR=ON -DNDPOOL_JSON=OFF -DNDPOOL_OPENMP=OFF
  cmake --build "$macos/ndpool"
  "$macos/cc" -Iinclude examples/c_quickstart.c "$macos/ndpool/src/libndpool.dylib" -o "$macos/c_quickstart"
  "$macos/c++" -std=c++20 -Iinclude examples/quickstart.cpp "$macos/ndpool/src/libndpool.dylib" \
    -o "$macos/quickstart"

  local headers
  echo '#include <machine/endian.h>' >"$macos/endian.h" # NumPy for Linux looks for it here.
  mapfile -t headers < <(python -c 'import nanobind, numpy, sysconfig
for folder in nanobind.include_dir(), numpy.get_include(), sysconfig.get_path("include"):
    print(f"-isystem{folder}")')
  printf '#include "%s"\n' "$ROOT"/python/src/*.cpp "$ROOT"/src/floor/*.cpp >"$macos/module.cpp"
  printf '#include "%s"\n' "$ROOT"/src/porting/*.cpp >"$macos/porting.cpp"
  for tool in module porting; do
    "$macos/c++" -std=c++20 -O0 -fno-sanitize=all -Iinclude -Isrc -I"$macos" "${headers[@]}" \
      -DNDPOOL_PACKAGE_VERSION='""' -c "$macos/$tool.cpp" -o "$macos/$tool.o"
  done
}
