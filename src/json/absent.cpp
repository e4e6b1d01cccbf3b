#include "core/fail.hpp"
#include "json/parse.hpp"

namespace ndpool::json {

void require_parser() {
  fail("this build of ndpool cannot read JSON; install nlohmann/json (nlohmann-json3-dev on ",
       "Debian) and build it again with -DNDPOOL_JSON=ON");
}

Attribute parse(std::string_view /*bytes*/) {
  require_parser();
  return {};
}

}  // namespace ndpool::json
