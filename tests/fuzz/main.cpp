// One libFuzzer program for all targets. libFuzzer leaves options with two dashes to it:
//
//     --target=NAME   burn_config, burn_ir, dialects, pooling or bounds
//     --replay=COUNT  does not search, but takes COUNT inputs that are the same on every run
//     --seeds=FOLDER  has those be mutations of the JSON files there, after the files themselves
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

#include "fuzz/targets.hpp"

namespace ndpool::test {
namespace {

using FuzzTarget = void (*)(Bytes);

FuzzTarget chosen_target = nullptr;

/// Empty if it is not given.
std::string option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return std::string(argument.substr(prefix.size()));
  }
  return "";
}

FuzzTarget target_named(std::string_view name) {
  if (name == "burn_config") return fuzz_burn_config;
  if (name == "burn_ir") return fuzz_burn_ir;
  if (name == "dialects") return fuzz_dialects;
  if (name == "pooling") return fuzz_pooling;
  if (name == "bounds") return fuzz_bounds;
  std::fputs("Give --target=burn_config, burn_ir, dialects, pooling or bounds\n", stderr);
  std::exit(EXIT_FAILURE);
}

std::vector<std::string> json_files_under(const std::filesystem::path& folder) {
  std::vector<std::string> texts;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".json") continue;
    std::getline(std::ifstream(entry.path()), texts.emplace_back(), '\0');
  }
  require(!texts.empty(), "the folder has JSON files", folder.string());
  std::sort(texts.begin(), texts.end());
  return texts;
}

/// Mostly with one digit replaced by another size, as that leaves the file readable.
std::string mutated(std::string text, Random& random) {
  const auto at = static_cast<std::size_t>(random.between(0, std::ssize(text) - 1));
  const std::size_t digit = text.find_first_of("0123456789", at);
  if (digit != std::string::npos && !random.one_in(3)) {
    return text.replace(digit, 1, std::to_string(any_size(random) - 1));
  }
  return text.replace(at, random.between(0, 9), 1, static_cast<char>(random.bits()));
}

std::string any_script(Random& random) {
  std::string script(256, ' ');
  for (char& byte : script) byte = static_cast<char>(random.bits());
  return script;
}

void replay(int count, const std::string& seeds) {
  const auto run = [](const std::string& input) {
    chosen_target({reinterpret_cast<const std::uint8_t*>(input.data()), input.size()});
  };
  const auto files = seeds.empty() ? std::vector<std::string>() : json_files_under(seeds);
  for (const std::string& text : files) run(text);
  Random random(1);
  for (int i = 0; i < count; ++i) {
    run(files.empty() ? any_script(random) : mutated(random.among(files), random));
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::span arguments(*argv, *argc);
  chosen_target = target_named(option(arguments, "--target="));
  const std::string count = option(arguments, "--replay=");
  if (count.empty()) return 0;
  replay(std::stoi(count), option(arguments, "--seeds="));
  std::exit(EXIT_SUCCESS);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target({data, size});
  return 0;
}

}  // namespace ndpool::test
