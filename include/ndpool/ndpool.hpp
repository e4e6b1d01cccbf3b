// Pooling of any axes of any strided array. This header brings in the whole engine.
#pragma once

#include "ndpool/array.hpp"
#include "ndpool/bounds.hpp"
#include "ndpool/error.hpp"
#include "ndpool/functions.hpp"
#include "ndpool/masks.hpp"
#include "ndpool/plan.hpp"
#include "ndpool/runtime.hpp"
#include "ndpool/spec.hpp"
#include "ndpool/stream.hpp"
#include "ndpool/symbolic.hpp"
