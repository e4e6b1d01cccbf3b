// Embeds the compiled kernels.
#include "cuda/image.hpp"

#ifdef NDPOOL_IMAGE_PATH  // Linters also read this file where it is not built.
asm(".pushsection .rodata\n"
    ".balign 64\n"
    ".globl ndpool_cuda_image\n"
    ".hidden ndpool_cuda_image\n"
    "ndpool_cuda_image:\n"
    ".incbin \"" NDPOOL_IMAGE_PATH
    "\"\n"
    ".popsection");
#endif
