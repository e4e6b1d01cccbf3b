#pragma once

/// kernels/kernels.cu as nvcc compiled it.
extern "C" [[gnu::visibility("hidden")]] const char ndpool_cuda_image[];
