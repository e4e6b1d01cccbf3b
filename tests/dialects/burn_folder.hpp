#pragma once

namespace ndpool::test {

/// Where the files that Burn wrote are.
const char* burn_folder();

}  // namespace ndpool::test
