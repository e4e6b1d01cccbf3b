// ndpool, through a prebuilt Plan.
#include "plan.hpp"

namespace bench {

std::unique_ptr<Contender> make_contender(const Problem& problem, int form,
                                          void* /*forward_input*/) {
  return form == 0 ? std::make_unique<Ndpool>(problem) : nullptr;
}

std::string library_version() {
  const ndpool::BuildInfo info = ndpool::build_info();
  return info.version + " (" + info.isa + ", " + info.compiler + ")";
}

}  // namespace bench
