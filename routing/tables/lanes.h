#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

// A table is worked out for several targets at once, with one lane of a vector for each. The
// vectors have 16 bytes, which every 64-bit processor can take.

namespace flitsim {

inline constexpr std::size_t kLanes = 8;
/// A bit for each lane.
using LaneMask = std::uint8_t;
inline constexpr LaneMask kAllLanes = 0xff;

constexpr LaneMask only_lane(std::size_t lane) { return static_cast<LaneMask>(1U << lane); }
constexpr bool has_lane(LaneMask lanes, std::size_t lane) { return (lanes & only_lane(lane)) != 0; }

using Shorts = std::int16_t __attribute__((vector_size(2 * kLanes)));
using Bytes = std::uint8_t __attribute__((vector_size(kLanes)));

inline constexpr Shorts kLaneBits = {1, 2, 4, 8, 16, 32, 64, 128};

inline Shorts shorts_of(int value) { return Shorts{} + static_cast<std::int16_t>(value); }
inline Shorts least(Shorts a, Shorts b) { return a < b ? a : b; }
inline Shorts most(Shorts a, Shorts b) { return a > b ? a : b; }
/// Those in which a comparison holds.
inline LaneMask lanes_of(Shorts holds) {
  const auto bits = std::bit_cast<std::uint64_t>(__builtin_convertvector(holds & kLaneBits, Bytes));
  // The product adds up the bytes.
  return static_cast<LaneMask>(bits * 0x0101'0101'0101'0101U >> 56U);
}
/// The reverse: every bit set in those lanes.
inline Shorts select_lanes(LaneMask lanes) { return (shorts_of(lanes) & kLaneBits) == kLaneBits; }
inline LaneMask at_most(Shorts a, Shorts b) { return ~lanes_of(a > b); }
/// `a` in those lanes, and `b` in the others.
inline Shorts blend(LaneMask lanes, Shorts a, Shorts b) {
  return b ^ ((a ^ b) & select_lanes(lanes));
}

class Doubles {
  using Pair = double __attribute__((vector_size(16)));

  /// Compilers would take a wider vector apart through memory.
  template <class Operation>
  [[gnu::always_inline]] static Doubles each(const Doubles& a, const Doubles& b, Operation apply) {
    return {apply(a.p0_, b.p0_), apply(a.p1_, b.p1_), apply(a.p2_, b.p2_), apply(a.p3_, b.p3_)};
  }

 public:
  using Array = std::array<double, kLanes>;

  constexpr Doubles() = default;
  constexpr explicit Doubles(double all) : Doubles(Array{all, all, all, all, all, all, all, all}) {}
  template <class Number>
  constexpr explicit Doubles(const std::array<Number, kLanes>& a)
      : Doubles(Pair{a[0], a[1]}, Pair{a[2], a[3]}, Pair{a[4], a[5]}, Pair{a[6], a[7]}) {}
  /// 1 in those lanes, and 0 in the others.
  static const Doubles& ones(LaneMask lanes);

  Array array() const { return std::bit_cast<Array>(*this); }
  double sum() const {
    const Pair both = (p0_ + p1_) + (p2_ + p3_);
    return both[0] + both[1];
  }

  friend Doubles operator+(const Doubles& a, const Doubles& b) {
    return each(a, b, [](Pair x, Pair y) { return x + y; });
  }
  friend Doubles operator*(const Doubles& a, const Doubles& b) {
    return each(a, b, [](Pair x, Pair y) { return x * y; });
  }
  friend Doubles operator/(const Doubles& a, const Doubles& b) {
    return each(a, b, [](Pair x, Pair y) { return x / y; });
  }
  friend Doubles least(const Doubles& a, const Doubles& b) {
    return each(a, b, [](Pair x, Pair y) { return x < y ? x : y; });
  }
  friend Doubles most(const Doubles& a, const Doubles& b) {
    return each(a, b, [](Pair x, Pair y) { return x > y ? x : y; });
  }
  friend LaneMask at_most(const Doubles& a, const Doubles& b) {
    using Bits = decltype(a.p0_ <= b.p0_);
    const Bits bits = ((a.p0_ <= b.p0_) & Bits{1, 2}) | ((a.p1_ <= b.p1_) & Bits{4, 8}) |
                      ((a.p2_ <= b.p2_) & Bits{16, 32}) | ((a.p3_ <= b.p3_) & Bits{64, 128});
    return static_cast<LaneMask>(bits[0] | bits[1]);
  }

 private:
  constexpr Doubles(Pair p0, Pair p1, Pair p2, Pair p3) : p0_(p0), p1_(p1), p2_(p2), p3_(p3) {}

  Pair p0_{};
  Pair p1_{};
  Pair p2_{};
  Pair p3_{};
};

inline const Doubles& Doubles::ones(LaneMask lanes) {
  alignas(sizeof(Doubles)) static constexpr auto kByMask = [] {
    std::array<Doubles, kAllLanes + 1> all;
    for (std::size_t mask = 0; mask < all.size(); ++mask) {
      Array bits{};
      for (std::size_t lane = 0; lane < kLanes; ++lane) bits[lane] = has_lane(mask, lane) ? 1 : 0;
      all[mask] = Doubles(bits);
    }
    return all;
  }();
  return kByMask[lanes];
}

}  // namespace flitsim
