#pragma once

#include <cstdint>
#include <limits>
#include <utility>

namespace flitsim {

/// A bijection on 64 bits whose outputs for nearby inputs look unrelated (SplitMix64's finaliser).
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

/// Maps 64 random bits to [0, bound).
constexpr std::uint64_t scale_below(std::uint64_t bits, std::uint64_t bound) {
  return static_cast<std::uint64_t>((static_cast<__uint128_t>(bits) * bound) >> 64U);
}

enum class Purpose : std::uint8_t { gap, destination, size, route, permutation, failure, data };

/// A counter-based random stream of 8 bytes. It belongs to (seed, owner, purpose), so what one
/// owner draws never depends on what another does. It suits Boost.Random's distributions.
class Random {
 public:
  using result_type = std::uint64_t;

  /// What the streams of one seed and purpose share, for a caller that makes many.
  class Family {
   public:
    constexpr Family(std::uint64_t seed, Purpose purpose)
        : bits_(scramble(seed * kStep + static_cast<std::uint64_t>(purpose))) {}

   private:
    friend Random;
    std::uint64_t bits_;
  };

  constexpr Random(Family family, std::uint64_t owner) : counter_(scramble(family.bits_ + owner)) {}
  constexpr Random(std::uint64_t seed, std::uint64_t owner, Purpose purpose)
      : Random(Family(seed, purpose), owner) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  constexpr result_type operator()() { return scramble(counter_ += kStep); }

  constexpr std::uint64_t below(std::uint64_t bound) { return scale_below((*this)(), bound); }
  /// `std::shuffle` differs between standard libraries.
  template <class Items>
  constexpr void shuffle(Items& items) {
    for (auto left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }
  /// In [0, 1).
  constexpr double unit() { return static_cast<double>((*this)() >> 11U) * 0x1p-53; }
  /// The stream's draw number `position`, counted from 0, without moving the stream.
  constexpr result_type at(std::uint64_t position) const {
    return scramble(counter_ + (position + 1) * kStep);
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15U;
  std::uint64_t counter_;
};

}  // namespace flitsim
