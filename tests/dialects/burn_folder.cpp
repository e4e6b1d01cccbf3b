// The path differs between copies of the source. Here it keeps no large unit out of ccache.
#include "dialects/burn_folder.hpp"

namespace ndpool::test {

const char* burn_folder() { return NDPOOL_BURN_FILES; }

}  // namespace ndpool::test
