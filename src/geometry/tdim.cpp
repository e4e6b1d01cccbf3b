// A `TDim` is a polynomial whose variables are symbols and quotients of other polynomials. Each
// operation restores one normal form, so that a chain of pools stays a single quotient.
#include <algorithm>
#include <numeric>
#include <ostream>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "geometry/tdim_limits.hpp"
#include "ndpool/symbolic.hpp"

namespace ndpool {
namespace {

using geometry::kMaxSizeDepth;
using geometry::kMaxSizeText;

/// A symbol, or `numerator / divisor`. Its text identifies it.
struct Factor {
  std::string text;
  std::optional<TDim> numerator{};
  int64_t divisor = 1;

  friend bool operator<(const Factor& a, const Factor& b) { return a.text < b.text; }
};

/// Sorted. Empty for the constant term.
using Product = std::vector<Factor>;

struct ByFactors {
  bool operator()(const Product& a, const Product& b) const {
    return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
  }
};

bool is_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::all_of(text.begin(), text.end(), is_word);
}

int bracket_depth(std::string_view text) {
  int deepest = 0;
  int depth = 0;
  for (const char c : text) {
    if (c == '(') deepest = std::max(deepest, ++depth);
    if (c == ')') --depth;
  }
  return deepest;
}

/// A term with its sign: "+T/2", "-3*N*(T/2)".
std::string term_text(const Product& product, int64_t coefficient) {
  std::string text = coefficient < 0 ? "-" : "+";
  const char* separator = "";
  if (std::abs(coefficient) != 1 || product.empty()) {
    text += std::to_string(std::abs(coefficient));
    separator = "*";
  }
  const bool stands_alone = coefficient == 1 && product.size() == 1;
  for (const Factor& factor : product) {
    text += std::exchange(separator, "*");
    text += factor.numerator && !stands_alone ? '(' + factor.text + ')' : factor.text;
  }
  return text;
}

}  // namespace

struct TDim::Polynomial {
  /// No coefficient is zero.
  std::map<Product, int64_t, ByFactors> terms;
  /// Of the terms' text.
  std::size_t length = 0;

  void add(const Product& product, Int128 coefficient) {
    if (coefficient == 0) return;
    const auto [term, is_new] = terms.try_emplace(product, 0);
    if (!is_new) length -= term_text(product, term->second).size();
    term->second = checked(coefficient + term->second, "a number in a symbolic size");
    if (term->second == 0) {
      terms.erase(term);
      return;
    }
    // Products of sums grow exponentially, so this cannot wait for the end of an operation.
    length += term_text(product, term->second).size();
    if (length > kMaxSizeText) {
      fail("a symbolic size is longer than ", kMaxSizeText, " characters; simplify it");
    }
  }

  static TDim of(const Product& product, int64_t coefficient) {
    Polynomial polynomial;
    polynomial.add(product, coefficient);
    return TDim(std::move(polynomial));
  }

  /// This over `divisor`, where every coefficient is from 1 to `divisor` - 1.
  [[nodiscard]] TDim proper_quotient(int64_t divisor) const {
    int64_t common = divisor;
    for (const auto& [product, coefficient] : terms) {
      if (!product.empty()) common = std::gcd(common, coefficient);
    }
    if (common == divisor) return 0;  // Only a constant is left.
    divisor /= common;
    Polynomial reduced;
    for (const auto& [product, coefficient] : terms) reduced.add(product, coefficient / common);
    const TDim numerator(std::move(reduced));

    for (const auto& [product, coefficient] : numerator.polynomial_->terms) {
      if (coefficient != 1 || product.size() != 1 || !product[0].numerator) continue;
      // (a/b + c) / d = (a + b*c) / (b*d)
      const Factor& inner = product[0];
      const TDim others = numerator - of(product, 1);
      return (*inner.numerator + others * inner.divisor) /
             checked(Int128{inner.divisor} * divisor, "a divisor in a symbolic size");
    }
    const std::string text = numerator.to_string();
    // It may come to stand in "-((text)/divisor)".
    if (bracket_depth(text) + 3 > kMaxSizeDepth) {
      fail("a symbolic size nests more than ", kMaxSizeDepth, " deep; simplify it");
    }
    return of({{concat(is_name(text) ? text : '(' + text + ')', '/', divisor), numerator, divisor}},
              1);
  }
};

TDim::TDim(Polynomial polynomial)
    : polynomial_(std::make_shared<const Polynomial>(std::move(polynomial))) {}

TDim::TDim(int64_t value) : TDim(Polynomial::of({}, value)) {}

TDim TDim::symbol(std::string_view name) {
  if (!is_name(name)) {
    fail("the symbol is ", in_quotes(name),
         "; use ASCII letters, digits and underscores, with no digit first");
  }
  return Polynomial::of({{std::string(name)}}, 1);
}

std::optional<int64_t> TDim::as_i64() const {
  const auto& terms = polynomial_->terms;
  if (terms.empty()) return 0;
  if (terms.rbegin()->first.empty()) return terms.rbegin()->second;
  return std::nullopt;
}

int64_t TDim::to_i64() const {
  const auto value = as_i64();
  if (!value) fail("the size ", *this, " is not a number; give its symbols values with eval");
  return *value;
}

TDim TDim::eval(const SymbolValues& values) const {
  TDim sum;
  for (const auto& [product, coefficient] : polynomial_->terms) {
    TDim term = coefficient;
    for (const Factor& factor : product) {
      if (factor.numerator) {
        term = term * (factor.numerator->eval(values) / factor.divisor);
      } else {
        const auto given = values.find(factor.text);
        term = term * (given == values.end() ? symbol(factor.text) : given->second);
      }
    }
    sum = sum + term;
  }
  return sum;
}

std::string TDim::to_string() const {
  std::string text;
  std::string constant;
  for (const auto& [product, coefficient] : polynomial_->terms) {
    (product.empty() ? constant : text) += term_text(product, coefficient);
  }
  text += constant;
  return text.empty() ? "0" : text.substr(text[0] == '+' ? 1 : 0);
}

TDim operator+(const TDim& a, const TDim& b) {
  TDim::Polynomial sum = *a.polynomial_;
  for (const auto& [product, coefficient] : b.polynomial_->terms) sum.add(product, coefficient);
  return TDim(std::move(sum));
}

TDim operator*(const TDim& a, const TDim& b) {
  TDim::Polynomial sum;
  for (const auto& [left, left_coefficient] : a.polynomial_->terms) {
    for (const auto& [right, right_coefficient] : b.polynomial_->terms) {
      Product both;
      std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(both));
      sum.add(both, Int128{left_coefficient} * right_coefficient);
    }
  }
  return TDim(std::move(sum));
}

TDim operator/(const TDim& a, int64_t divisor) {
  if (divisor < 1) fail("a size is divided by ", divisor, "; divide by a positive number");
  checked(divisor, "a divisor in a symbolic size");
  TDim::Polynomial whole;
  TDim::Polynomial rest;
  for (const auto& [product, coefficient] : a.polynomial_->terms) {
    whole.add(product, floor_div(coefficient, divisor));
    rest.add(product, floor_mod(coefficient, divisor));
  }
  return TDim(std::move(whole)) + rest.proper_quotient(divisor);
}

std::ostream& operator<<(std::ostream& out, const TDim& size) { return out << size.to_string(); }

}  // namespace ndpool
