# Explain, translate and lint. Only the Python module offers them, so they stay out of the library.
add_library(ndpool_porting STATIC EXCLUDE_FROM_ALL
  counterexample.cpp
  drawing.cpp
  explain.cpp
  fit.cpp
  layer_choice.cpp
  lint.cpp
  replacement.cpp
  source.cpp
  target_burn.cpp
  target_keras.cpp
  target_onnx.cpp
  target_tensorrt.cpp
  target_tflite.cpp
  target_torch.cpp
  target_tract.cpp
  targets.cpp
  translate.cpp)
ndpool_project_options(ndpool_porting)
target_include_directories(ndpool_porting PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ndpool_porting PUBLIC ndpool::ndpool)
ndpool_compile_by_folder(ndpool_porting)
