#pragma once

#include <concepts>
#include <cstdint>
#include <limits>

namespace flitsim {

/// A number that is often divided by. A 32-bit dividend takes a multiplication in place of a
/// division, and in every other use it is a plain `std::uint32_t`.
class Divisor {
 public:
  constexpr Divisor(std::uint32_t value)  // NOLINT(google-explicit-constructor)
      : reciprocal_(value == 0 ? 0 : std::numeric_limits<std::uint64_t>::max() / value),
        value_(value) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr operator std::uint32_t() const { return value_; }

  /// The product is below (dividend + 1) / divisor by at most 1 / divisor, so this is exact.
  friend constexpr std::uint32_t operator/(std::same_as<std::uint32_t> auto dividend,
                                           const std::same_as<Divisor> auto& divisor) {
    const std::uint64_t next = std::uint64_t{dividend} + 1;
    return static_cast<std::uint32_t>(static_cast<__uint128_t>(next) * divisor.reciprocal_ >> 64U);
  }
  friend constexpr std::uint32_t operator%(std::same_as<std::uint32_t> auto dividend,
                                           const std::same_as<Divisor> auto& divisor) {
    return dividend - dividend / divisor * divisor.value_;
  }

 private:
  std::uint64_t reciprocal_;
  std::uint32_t value_;
};

}  // namespace flitsim
