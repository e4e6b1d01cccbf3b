#include "cpu/cancellation.hpp"

#include <utility>

#include "platform/float_scope.hpp"

namespace ndpool::cpu {
namespace {

/// A poll from Python can wait 5 ms for the GIL, so polls must be much further apart than that.
constexpr std::chrono::milliseconds kPollInterval{100};

thread_local const Cancellation::Scope* innermost_scope = nullptr;

}  // namespace

Cancellation::Scope::Scope(Cancellation* cancellation, bool polls)
    : cancellation_(cancellation), polls_(polls), outer_(std::exchange(innermost_scope, this)) {}

Cancellation::Scope::~Scope() { innermost_scope = outer_; }

Cancellation* Cancellation::current() {
  return innermost_scope != nullptr ? innermost_scope->cancellation_ : nullptr;
}

void Cancellation::poll_if_due() {
  const Clock::time_point now = Clock::now();
  if (now < next_poll_ || is_cancelled_) return;
  const bool is_first_check = next_poll_ == Clock::time_point{};
  if (!is_first_check) {
    // The poll runs the host's code, which may clear the flags that a fast path relies on, and
    // whose own runs must not poll again.
    const FloatScope keeps_flags;
    const Scope suspended(nullptr);
    is_cancelled_ = poll_(context_);
  }
  next_poll_ = Clock::now() + kPollInterval;
}

void check_cancellation() {
  const Cancellation::Scope* scope = innermost_scope;
  if (scope == nullptr || scope->cancellation_ == nullptr) return;
  if (scope->polls_) scope->cancellation_->poll_if_due();
  if (scope->cancellation_->is_cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
}

}  // namespace ndpool::cpu
