// GCC and Clang have 128-bit integers on every 64-bit target. No public header uses them.
#pragma once

namespace ndpool {

__extension__ using Int128 = __int128;

}  // namespace ndpool
