// What the stand-in for the CUDA driver offers to tests, beside the driver's own functions.
#pragma once

#pragma GCC visibility push(default)
extern "C" {

/// tests/python/cuda_stand_ins.py mirrors the start of this.
struct NdpoolSimulator {
  /// The error codes that these calls return.
  int init_status = 0;
  int load_status = 0;
  int launch_status = 0;
  /// If set, launches are checked and counted but not run.
  int is_capturing = 0;

  int launches = 0;
  int last_device = -1;
  void* last_stream = nullptr;

  /// The error codes for selecting a context, an unknown address, and asking about a capture.
  int push_status = 0;
  int unknown_address_status = 0;
  int capture_status = 0;
};

NdpoolSimulator* ndpool_simulator();

/// The name of a kernel that has never been launched, or null.
const char* ndpool_simulator_unused_kernel();
}
#pragma GCC visibility pop
