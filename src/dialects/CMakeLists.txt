target_sources(ndpool PRIVATE
  attribute.cpp
  burn_config.cpp
  burn_fields.cpp
  burn_ir.cpp
  burn_runner.cpp
  dialects.cpp
  fields.cpp
  files.cpp
  json_text.cpp
  keras.cpp
  onnx.cpp
  tensorrt.cpp
  torch.cpp
  tract_dialect.cpp
  tract_ops.cpp
  tract_pulse.cpp
  tract_spec.cpp)
