// The simulator has the kernels itself, and only looks at an image's first bytes.
#include "cuda/image.hpp"

const char ndpool_cuda_image[] = "\x50\xED\x55\xBA";
