// The list of kernels, and all the types that it names.
#pragma once

#include "cuda/kernels/direct.hpp"
#include "cuda/kernels/fold.hpp"
#include "cuda/kernels/gather.hpp"
#include "cuda/kernels/list.hpp"
#include "cuda/kernels/patch/packed.hpp"
#include "cuda/kernels/patch/staged.hpp"
#include "cuda/kernels/reduce.hpp"
#include "cuda/kernels/scan.hpp"
#include "cuda/kernels/short_counted.hpp"
#include "cuda/kernels/unpool.hpp"
