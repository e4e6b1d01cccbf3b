// Builds the tree from the parser's events, as its own tree would hide repeated names.
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "json/parse.hpp"

namespace ndpool::json {
namespace {

class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  Attribute document;

  bool null() override { return add(nullptr); }
  bool boolean(bool flag) override { return add(flag); }
  bool number_integer(number_integer_t number) override { return add(number); }
  bool number_unsigned(number_unsigned_t number) override { return add(number); }
  bool number_float(number_float_t number, const string_t& /*text*/) override {
    return add(number);
  }
  bool string(string_t& text) override { return add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }  // JSON has none.
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return add(close().fields); }
  bool end_array() override { return add(close().items); }

  bool key(string_t& name) override {
    open_.back().name = std::move(name);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    std::string path;
    for (const Container& container : open_) {
      if (container.name) path += (path.empty() ? "" : ".") + *container.name;
    }
    // The message opens with the exception's id in brackets.
    const std::string_view message = error.what();
    fail("the JSON is malformed", path.empty() ? "" : " in " + printable(path), ": ",
         printable(message.substr(message.find("] ") + 2), 300));
  }

 private:
  struct Container {
    Attribute::List items;
    Attributes fields;
    /// The name whose value is being read.
    std::optional<std::string> name;
  };

  bool open() {
    if (open_.size() == kMaxDepth) {
      fail("the JSON nests more than ", kMaxDepth, " deep; no layer does, so check the file");
    }
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container container = std::move(open_.back());
    open_.pop_back();
    return container;
  }

  bool add(Attribute value) {
    if (++values_ > kMaxValues) {
      fail("the JSON holds more than ", kMaxValues, " values; check the file");
    }
    if (open_.empty()) {
      document = std::move(value);
    } else if (Container& container = open_.back(); container.name) {
      container.fields.emplace_back(*std::exchange(container.name, {}), std::move(value));
    } else {
      container.items.push_back(std::move(value));
    }
    return true;
  }

  std::vector<Container> open_;
  std::size_t values_ = 0;
};

}  // namespace

void require_parser() {}

Attribute parse(std::string_view bytes) {
  if (bytes.size() > kMaxBytes) {
    fail("the JSON is longer than the limit of ", kMaxBytes >> 20, " MiB; check the file");
  }
  const auto text = to_utf8(bytes);
  if (!text) fail("Could not parse data as utf-8.");  // Burn's words.
  // The parser would stop there, and ignore the rest.
  if (const std::size_t zero = text->find('\0'); zero != std::string::npos) {
    fail("the JSON is malformed: character ", zero + 1, " is a zero byte");
  }
  TreeBuilder builder;
  nlohmann::json::sax_parse(*text, &builder);
  return std::move(builder.document);
}

}  // namespace ndpool::json
