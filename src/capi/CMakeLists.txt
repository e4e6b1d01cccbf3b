target_sources(ndpool PRIVATE arguments.cpp dialects.cpp plan.cpp status.cpp stream.cpp)
set_source_files_properties(status.cpp TARGET_DIRECTORY ndpool PROPERTIES
  COMPILE_DEFINITIONS "NDPOOL_VERSION=\"${PROJECT_VERSION}\"")
