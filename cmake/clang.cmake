# A toolchain file: the Clang that scripts/test installs, or else the system's.
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 clang++ REQUIRED)
find_program(CMAKE_C_COMPILER NAMES clang-22 clang REQUIRED)
