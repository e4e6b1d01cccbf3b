// tract's pooling operators with one axis fed in pulses.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ndpool/stream.hpp"
#include "ndpool/tract.hpp"

namespace ndpool::tract {

/// Unlike in tract, pulses may have any lengths, averages may be padded, ceil mode is honoured and
/// indices count from the start of the stream.
class NDPOOL_API PulsedPool : public Stream {
 public:
  /// `input` describes the whole stream. Only its length on `axis` may be symbolic.
  PulsedPool(const MaxPool& op, const TypedFact& input, std::size_t axis);
  PulsedPool(const SumPool& op, const TypedFact& input, std::size_t axis);

  /// By how many frames the output lags, if the input lags by `input_delay` and pulses are a
  /// multiple of the stride. tract fills that gap with meaningless frames; here they are left out.
  [[nodiscard]] std::size_t delay(std::size_t input_delay = 0) const;

 private:
  PulsedPool(const Spec& spec, std::optional<DType> index_type, const TypedFact& input,
             std::size_t axis);

  std::size_t stride_ = 1;
};

}  // namespace ndpool::tract
