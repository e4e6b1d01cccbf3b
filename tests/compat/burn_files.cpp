// Loads each of the Burn files in a folder, and fails unless it saves as the same text.
#include <fstream>
#include <iostream>
#include <sstream>

#include "ndpool/burn_ir.hpp"

namespace {

namespace burn = ndpool::burn;
namespace fs = std::filesystem;

/// A config's file is named for its layer, and an operation's for its variant.
std::string saved_again(const std::string& name, const std::string& text) {
  if (name == "max_pool1d") return burn::MaxPool1dConfig::load_binary(text).to_json();
  if (name == "max_pool2d") return burn::MaxPool2dConfig::load_binary(text).to_json();
  if (name == "avg_pool1d") return burn::AvgPool1dConfig::load_binary(text).to_json();
  if (name == "avg_pool2d") return burn::AvgPool2dConfig::load_binary(text).to_json();
  if (name == "adaptive_avg_pool1d")
    return burn::AdaptiveAvgPool1dConfig::load_binary(text).to_json();
  if (name == "adaptive_avg_pool2d")
    return burn::AdaptiveAvgPool2dConfig::load_binary(text).to_json();
  if (name == "adaptive_avg_pool3d")
    return burn::AdaptiveAvgPool3dConfig::load_binary(text).to_json();
  return burn::to_json(burn::from_json<burn::OperationIr>(text));
}

bool survives(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  const std::string name = file.filename().string();
  const std::string again = saved_again(name.substr(0, name.find('.')), text.str());
  if (again != text.str()) std::cout << file << " now saves as\n" << again << '\n';
  return again == text.str();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return EXIT_FAILURE;
  int count = 0;
  int failures = 0;
  for (const auto& file : fs::directory_iterator(argv[1])) {
    ++count;
    if (!survives(file)) ++failures;
  }
  std::cout << count - failures << " of " << count << " files are unchanged\n";
  return count > 0 && failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return EXIT_FAILURE;
}
