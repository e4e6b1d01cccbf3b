#include "dialects/json_text.hpp"

#include <array>
#include <charconv>

namespace ndpool::dialects {
namespace {

struct Writer {
  bool pretty;
  std::string text{};
  std::size_t depth = 0;

  void operator()(std::nullptr_t) { text += "null"; }
  void operator()(bool flag) { text += flag ? "true" : "false"; }
  void operator()(std::int64_t number) { text += std::to_string(number); }
  void operator()(std::uint64_t number) { text += std::to_string(number); }
  void operator()(const std::string& word) { text += '"' + word + '"'; }
  void operator()(const Attribute::List& list) { enclose('[', list, ']'); }
  void operator()(const Attributes& fields) { enclose('{', fields, '}'); }

  void operator()(double number) {
    std::array<char, 32> buffer{};
    const std::string_view digits(buffer.data(),
                                  std::to_chars(buffer.begin(), buffer.end(), number).ptr);
    text += digits;
    if (digits.find_first_not_of("-0123456789") == std::string_view::npos) text += ".0";
  }

  void write(const Attribute& value) { std::visit(*this, value.value()); }

  void write(const Attributes::value_type& field) {
    (*this)(field.first);
    text += pretty ? ": " : ":";
    write(field.second);
  }

  template <class Items>
  void enclose(char open, const Items& items, char close) {
    text += open;
    ++depth;
    for (const auto& item : items) {
      if (&item != &items.front()) text += ',';
      break_line();
      write(item);
    }
    --depth;
    if (!items.empty()) break_line();
    text += close;
  }

  void break_line() {
    if (pretty) text.append("\n").append(2 * depth, ' ');
  }
};

}  // namespace

std::string json_text(const Attribute& tree, JsonStyle style) {
  Writer writer{style == JsonStyle::pretty};
  writer.write(tree);
  return writer.text;
}

}  // namespace ndpool::dialects
