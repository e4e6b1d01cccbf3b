# The toolchain file of a bare system: see bare_system.py.
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_FIND_USE_PACKAGE_REGISTRY OFF)
set(CMAKE_PROJECT_ndpool_INCLUDE ${CMAKE_CURRENT_LIST_DIR}/probe.cmake)
