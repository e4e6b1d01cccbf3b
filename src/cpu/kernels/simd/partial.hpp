// Loads and stores of a vector's first lanes, which touch no byte beyond them.
#pragma once

#include "cpu/kernels/simd/shuffle.hpp"

namespace ndpool::cpu::NDPOOL_ISA {

/// All lanes. It has the interface of `Part`, so that one loop body serves a row and its tail.
template <class V>
struct Whole {
  NDPOOL_INLINE V load(const std::byte* from) const { return NDPOOL_ISA::load<V>(from); }
  NDPOOL_INLINE void store(std::byte* to, V v) const { NDPOOL_ISA::store(to, v); }
  NDPOOL_INLINE V select(V inside, V /*outside*/) const { return inside; }
};

/// The first `count` of up to eight bytes, by two reads that may overlap. Little-endian.
inline std::uint64_t load_first_bytes(const std::byte* from, int count) {
  if (count >= 4) {
    return load<std::uint32_t>(from) | std::uint64_t{load<std::uint32_t>(from + count - 4)}
                                           << (count - 4) * 8;
  }
  if (count >= 2) {
    return load<std::uint16_t>(from) | std::uint64_t{load<std::uint8_t>(from + count - 1)}
                                           << (count - 1) * 8;
  }
  return count == 1 ? load<std::uint8_t>(from) : 0;
}

inline void store_first_bytes(std::byte* to, std::uint64_t bytes, int count) {
  if (count >= 4) {
    store(to, static_cast<std::uint32_t>(bytes));
    store(to + count - 4, static_cast<std::uint32_t>(bytes >> (count - 4) * 8));
  } else if (count > 0) {
    if (count >= 2) store(to, static_cast<std::uint16_t>(bytes));
    store(to + count - 1, static_cast<std::uint8_t>(bytes >> (count - 1) * 8));
  }
}

/// NEON has no masks, but it loads and stores single lanes, and a vector has only four words.
template <class V>
inline constexpr bool kMovesLanes = kVectorBytes == 16 && kRegisters == 32 && sizeof(V) == 16 &&
                                    sizeof(LaneOf<V>) >= 4;

/// Whether any chosen lanes of a V are cheap to load.
template <class V>
inline constexpr bool kHasMaskedLoad = kVectorBytes == 64 || kMovesLanes<V> ||
                                       (sizeof(V) == 32 && sizeof(LaneOf<V>) >= 4);

/// The first `count` lanes; the count is clamped to the vector. Loads set the others to zero.
template <class V>
class Part {
 public:
  Part() = default;
  explicit Part(int64_t count) {
    const auto lanes = static_cast<int>(greater<int64_t>(0, lesser<int64_t>(count, kLanes<V>)));
    bytes_ = lanes * kBytes<LaneOf<V>>;
#if defined(__AVX512BW__)
    mask_ = _bzhi_u64(~0ULL, kByWords ? bytes_ / 4 : bytes_);
#else
    mask_ = lane_numbers<Bytes>() < splat<Bytes>(static_cast<std::int8_t>(bytes_));
    if constexpr (kMovesLanes<V>) lanes_ = (1U << lanes) - 1;
#endif
  }

  /// Lanes [first, end), for `select`, and for `load` and `store_span` where `kHasMaskedLoad`.
  Part(int64_t first, int64_t end) : Part(end) {
    const Part before(first);
    mask_ &= ~before.mask_;
    if constexpr (kMovesLanes<V>) lanes_ &= ~before.lanes_;
  }

#if defined(__AVX512BW__)
  NDPOOL_INLINE V load(const std::byte* from) const {
    if constexpr (kByWords) {
      return bits_as<V>(_mm512_maskz_loadu_epi32(mask_, from));
    } else if constexpr (sizeof(V) == 64) {
      return bits_as<V>(_mm512_maskz_loadu_epi8(mask_, from));
    } else if constexpr (sizeof(V) == 32) {
      return bits_as<V>(_mm256_maskz_loadu_epi8(mask_, from));
    } else {
      const __m128i bytes = _mm_maskz_loadu_epi8(mask_, from);
      return NDPOOL_ISA::load<V>(reinterpret_cast<const std::byte*>(&bytes));
    }
  }

  NDPOOL_INLINE void store(std::byte* to, V v) const {
    if constexpr (kByWords) {
      _mm512_mask_storeu_epi32(to, mask_, bits_as<__m512i>(v));
    } else if constexpr (sizeof(V) == 64) {
      _mm512_mask_storeu_epi8(to, mask_, bits_as<__m512i>(v));
    } else if constexpr (sizeof(V) == 32) {
      _mm256_mask_storeu_epi8(to, mask_, bits_as<__m256i>(v));
    } else {
      __m128i bytes{};
      NDPOOL_ISA::store(reinterpret_cast<std::byte*>(&bytes), v);
      _mm_mask_storeu_epi8(to, mask_, bytes);
    }
  }

  NDPOOL_INLINE void store_span(std::byte* to, V v) const { store(to, v); }

  /// These lanes from `inside` and the others from `outside`. For native vectors.
  NDPOOL_INLINE V select(V inside, V outside) const {
    const auto in = bits_as<__m512i>(inside);
    const auto out = bits_as<__m512i>(outside);
    return bits_as<V>(kByWords ? _mm512_mask_blend_epi32(mask_, out, in)
                               : _mm512_mask_blend_epi8(mask_, out, in));
  }

 private:
  static constexpr bool kByWords = sizeof(V) == 64 && sizeof(LaneOf<V>) >= 4;
  std::conditional_t<kByWords, __mmask16, __mmask64> mask_;
#else
  NDPOOL_INLINE V load(const std::byte* from) const {
#if defined(__AVX2__)
    if constexpr (sizeof(V) == 32 && sizeof(LaneOf<V>) >= 4) {
      return bits_as<V>(
          _mm256_maskload_ps(reinterpret_cast<const float*>(from), bits_as<__m256i>(mask_)));
    }
#endif
    if constexpr (kMovesLanes<V>) {
      if (lanes_ == kAllLanes) return NDPOOL_ISA::load<V>(from);
      V v{};
      for_each_lane([&](int i) NDPOOL_INLINE_LAMBDA {
        v[i] = NDPOOL_ISA::load<LaneOf<V>>(from + i * sizeof(LaneOf<V>));
      });
      return v;
    }
    return bits_as<V>(load_pieces<sizeof(V)>(from, bytes_));
  }

  // In pieces even with AVX2, whose masked store is microcoded on AMD.
  NDPOOL_INLINE void store(std::byte* to, V v) const {
    if (bytes_ == sizeof(V)) return NDPOOL_ISA::store(to, v);
    store_pieces<sizeof(V)>(to, bits_as<Bytes>(v), bytes_);
  }

  NDPOOL_INLINE void store_span(std::byte* to, V v) const {
#if defined(__AVX2__)
    if (mask_[0] == 0 && bytes_ > 0) {
      return _mm256_maskstore_ps(reinterpret_cast<float*>(to), bits_as<__m256i>(mask_),
                                 bits_as<__m256>(v));
    }
#endif
    if constexpr (kMovesLanes<V>) {
      if (lanes_ == kAllLanes) return NDPOOL_ISA::store(to, v);
      return for_each_lane([&](int i) NDPOOL_INLINE_LAMBDA {
        NDPOOL_ISA::store<LaneOf<V>>(to + i * sizeof(LaneOf<V>), v[i]);
      });
    }
    store(to, v);
  }

  /// These lanes from `inside` and the others from `outside`.
  NDPOOL_INLINE V select(V inside, V outside) const { return choose(mask_, inside, outside); }

 private:
  using Bytes = Vec<std::int8_t, sizeof(V)>;
  static constexpr unsigned kAllLanes = kMovesLanes<V> ? ~0U >> (32 - kLanes<V>) : 0;

  template <class Visit>
  NDPOOL_INLINE void for_each_lane(Visit visit) const {
    NDPOOL_UNROLL
    for (int i = 0; i < kLanes<V>; ++i) {
      if ((lanes_ >> i & 1) != 0) visit(i);
    }
  }

  template <int N>
  NDPOOL_INLINE static Vec<std::int8_t, N> load_pieces(const std::byte* from, int count) {
    using Result = Vec<std::int8_t, N>;
    if constexpr (N <= 8) {
      const std::uint64_t bytes = load_first_bytes(from, count);
      return NDPOOL_ISA::load<Result>(reinterpret_cast<const std::byte*>(&bytes));
    } else {
      using Half = Vec<std::int64_t, N / 16>;
      const int skip = count > N / 2 ? N / 2 : 0;
      const auto last = bits_as<Half>(load_pieces<N / 2>(from + skip, count - skip));
      return bits_as<Result>(skip > 0 ? join(NDPOOL_ISA::load<Half>(from), last)
                                      : join(last, Half{}));
    }
  }

  template <int N>
  NDPOOL_INLINE static void store_pieces(std::byte* to, Vec<std::int8_t, N> v, int count) {
    if constexpr (N <= 8) {
      std::uint64_t bytes = 0;
      NDPOOL_ISA::store(reinterpret_cast<std::byte*>(&bytes), v);
      store_first_bytes(to, bytes, count);
    } else {
      const auto words = bits_as<Vec<std::int64_t, N / 8>>(v);
      auto last = lower_half(words);
      if (count > N / 2) {
        NDPOOL_ISA::store(to, last);
        last = upper_half(words);
        to += N / 2;
        count -= N / 2;
      }
      store_pieces<N / 2>(to, bits_as<Vec<std::int8_t, N / 2>>(last), count);
    }
  }

  Bytes mask_;
#endif
  int bytes_;
  unsigned lanes_;  // A bit for each, where `kMovesLanes`.
};

/// How far a vector may run on past its row. The default allows nothing.
class End {
 public:
  End() = default;
  End(const std::byte* first, int64_t bytes)
      : address_(bytes > 0 ? reinterpret_cast<std::uintptr_t>(first + bytes) : 0) {}

  [[nodiscard]] NDPOOL_INLINE bool admits(const std::byte* from, int64_t bytes) const {
    return reinterpret_cast<std::uintptr_t>(from) + bytes <= address_;
  }

 private:
  std::uintptr_t address_ = 0;
};

// Without masks, part of a vector costs several times a whole one. These two move a whole vector if
// it lies before `end`, and else only `count` lanes.

template <class V>
[[gnu::noinline]] V load_part(const std::byte* from, int64_t count) {
  return Part<V>(count).load(from);
}
template <class V>
[[gnu::noinline]] void store_part(std::byte* to, V v, int64_t count) {
  Part<V>(count).store(to, v);
}

template <class V>
NDPOOL_INLINE V load_before(const std::byte* from, int64_t count, End end) {
  if (end.admits(from, kBytes<V>)) [[likely]] {
    return load<V>(from);
  }
  if constexpr (kHasMaskedLoad<V>) return Part<V>(count).load(from);
  return load_part<V>(from, count);
}

/// `load_before` with the interface of `Part`.
template <class V>
struct Before {
  int64_t count;
  End end;

  NDPOOL_INLINE V load(const std::byte* from) const { return load_before<V>(from, count, end); }
};

/// Whatever follows the lanes must be written later.
template <class V>
NDPOOL_INLINE void store_before(std::byte* to, V v, int64_t count, End end) {
  if (end.admits(to, kBytes<V>)) [[likely]] {
    return store(to, v);
  }
  if constexpr (kVectorBytes == 64) return Part<V>(count).store(to, v);
  store_part(to, v, count);
}

}  // namespace ndpool::cpu::NDPOOL_ISA
