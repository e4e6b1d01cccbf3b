find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT} NumPy)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  src/arguments.cpp
  src/array.cpp
  src/attributes.cpp
  src/destination.cpp
  src/dialects.cpp
  src/dlpack_array.cpp
  src/field_values.cpp
  src/gil.cpp
  src/given_windows.cpp
  src/masks.cpp
  src/module.cpp
  src/numpy_array.cpp
  src/operations.cpp
  src/plans.cpp
  src/porting.cpp
  src/pyramids.cpp
  src/quantization.cpp
  src/regions.cpp
  src/spec.cpp
  src/streams.cpp
  src/torch_tensor.cpp
  src/training.cpp)
ndpool_project_options(_core)
ndpool_compile_by_folder(_core)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(_core PRIVATE NDPOOL_PACKAGE_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE ndpool::ndpool ndpool_floor ndpool_porting Python::NumPy)

install(TARGETS _core LIBRARY DESTINATION ndpool)
