#include "ndpool/attribute.hpp"

namespace ndpool {

Attribute::Attribute(std::nullptr_t) {}
Attribute::Attribute(double number) : value_(number) {}
Attribute::Attribute(const char* text) : value_(text ? Value(std::string(text)) : Value()) {}
Attribute::Attribute(std::string text) : value_(std::move(text)) {}
Attribute::Attribute(std::initializer_list<Attribute> list) : value_(List(list)) {}
Attribute::Attribute(List list) : value_(std::move(list)) {}
Attribute::Attribute(Attributes fields) : value_(std::move(fields)) {}

Attribute::Attribute(const Attribute& other) = default;
Attribute::Attribute(Attribute&& other) noexcept = default;
Attribute& Attribute::operator=(const Attribute& other) = default;
Attribute& Attribute::operator=(Attribute&& other) noexcept = default;
Attribute::~Attribute() = default;

}  // namespace ndpool
