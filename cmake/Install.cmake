include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ndpool)

install(TARGETS ndpool EXPORT ndpool-targets)
install(DIRECTORY include/ndpool TYPE INCLUDE)
install(EXPORT ndpool-targets NAMESPACE ndpool:: DESTINATION ${package_dir})

get_target_property(NDPOOL_LIBRARIES ndpool INTERFACE_LINK_LIBRARIES)
configure_package_config_file(cmake/ndpool-config.cmake.in ndpool-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(ndpool-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/ndpool-config.cmake
  ${PROJECT_BINARY_DIR}/ndpool-config-version.cmake
  DESTINATION ${package_dir})
