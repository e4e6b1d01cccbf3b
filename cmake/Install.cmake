# Installs the library, its headers, a CMake package and a pkg-config file. All still work after
# the prefix has been moved.
include(CMakePackageConfigHelpers)

get_property(runtime TARGET ndpool PROPERTY NDPOOL_RUNTIME)
if(NOT BUILD_SHARED_LIBS)
  foreach(library IN LISTS runtime)
    target_link_libraries(ndpool INTERFACE $<INSTALL_INTERFACE:${library}>)
  endforeach()
endif()

install(TARGETS ndpool EXPORT ndpool-targets)
install(DIRECTORY include/ndpool TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ndpool)
install(EXPORT ndpool-targets NAMESPACE ndpool:: DESTINATION ${package_dir})
configure_package_config_file(cmake/ndpool-config.cmake.in ndpool-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(ndpool-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/ndpool-config.cmake
  ${PROJECT_BINARY_DIR}/ndpool-config-version.cmake
  DESTINATION ${package_dir})

# A packager may give absolute folders, which then stay as they are.
if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
  set(pc_prefix ${CMAKE_INSTALL_PREFIX})
else()
  string(REGEX REPLACE "[^/]+" ".." climb ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  set(pc_prefix "\${pcfiledir}/${climb}")
endif()
set(pc_libdir "\${prefix}")
set(pc_includedir "\${prefix}")
cmake_path(APPEND pc_libdir ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir ${CMAKE_INSTALL_INCLUDEDIR})

set(flags ${runtime} ${NDPOOL_CXX_RUNTIME})
list(TRANSFORM flags REPLACE "^(/.*)/lib([^/.]+)[^/]*$" "-L\\1 -l\\2")
list(TRANSFORM flags PREPEND -l REGEX "^[^-]")
# Where the static library is the only one, it must link without `--static`.
if(BUILD_SHARED_LIBS)
  list(JOIN flags " " pc_private_libs)
else()
  list(JOIN flags " " pc_libs)
endif()
if(BUILD_SHARED_LIBS AND WIN32)
  set(pc_cflags " -DNDPOOL_DLL")
endif()
configure_file(cmake/ndpool.pc.in ndpool.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ndpool.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
