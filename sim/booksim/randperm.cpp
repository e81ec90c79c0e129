#include "sim/booksim/randperm.h"

#include <algorithm>
#include <bit>
#include <deque>

namespace flitsim::booksim {
namespace {

/// The generator that BookSim uses: X(n) = X(n-100) - X(n-37) modulo 2^30, seeded as in Knuth's
/// The Art of Computer Programming, volume 2, section 3.6 (the printings from 2002 on).
class LaggedFibonacci {
 public:
  explicit LaggedFibonacci(std::uint32_t seed) {
    // The state is a polynomial modulo z^100 + z^37 + 1, which is raised to a power of the seed.
    Polynomial state;
    for (std::uint32_t bits = (seed + 2) & (kMask - 1); state.size() < kLongLag;) {
      state.push_back(bits);
      bits = (bits << 1U & kMask) | (bits >> 29U << 1U);
    }
    ++state[1];
    for (seed &= kMask; seed != 0; seed >>= 1U) {
      square(state);
      if (seed % 2 == 1) times_z(state);
    }
    for (int i = 0; i < kSquarings; ++i) square(state);
    std::ranges::rotate(state, state.begin() + kShortLag);
    coming_ = std::move(state);
    skip(kWarmup);
  }

  /// Only the first 100 numbers of each block are used.
  std::uint32_t next() {
    const std::uint32_t number = coming_.front() & kMask;
    skip(++used_ % kLongLag == 0 ? kBlock - kLongLag + 1 : 1);
    return number;
  }

 private:
  /// Only the low 30 bits of a coefficient count.
  using Polynomial = std::deque<std::uint32_t>;

  static constexpr std::uint32_t kMask = (1U << 30U) - 1;
  static constexpr std::size_t kLongLag = 100;
  static constexpr std::size_t kShortLag = 37;
  static constexpr std::size_t kBlock = 1009;
  static constexpr std::size_t kWarmup = 1990;
  static constexpr int kSquarings = 69;

  static void square(Polynomial& state) {
    Polynomial spread(2 * kLongLag - 1);
    for (std::size_t power = 0; power < kLongLag; ++power) spread[2 * power] = state[power];
    for (; spread.size() > kLongLag; spread.pop_back()) {
      const std::size_t excess = spread.size() - 1 - kLongLag;
      spread[excess] -= spread.back();
      spread[excess + kShortLag] -= spread.back();
    }
    state = std::move(spread);
  }

  static void times_z(Polynomial& state) {
    std::ranges::rotate(state, state.end() - 1);
    state[kShortLag] -= state.front();
  }

  void skip(std::size_t count) {
    for (; count > 0; --count, coming_.pop_front()) {
      coming_.push_back(coming_.front() - coming_[kLongLag - kShortLag]);
    }
  }

  /// The next 100 numbers.
  Polynomial coming_;
  std::size_t used_ = 0;
};

}  // namespace

/// Each destination in turn draws its source from those that are left, counted in order.
std::vector<std::uint32_t> randperm(std::uint32_t nodes, std::int64_t seed) {
  LaggedFibonacci random(static_cast<std::uint32_t>(seed));
  const std::uint32_t leaves = std::bit_ceil(nodes);
  // A binary tree over the sources, in heap order: how many under each vertex are taken.
  std::vector<std::uint32_t> taken(std::size_t{2} * leaves);
  std::vector<std::uint32_t> destinations(nodes);
  for (std::uint32_t destination = 0; destination < nodes; ++destination) {
    std::uint32_t rank = random.next() % (nodes - destination);
    std::uint32_t at = 1;
    for (std::uint32_t half = leaves / 2; half > 0; half /= 2) {
      at *= 2;
      if (rank >= half - taken[at]) rank -= half - taken[at++];
      ++taken[at];
    }
    destinations[at - leaves] = destination;
  }
  return destinations;
}

}  // namespace flitsim::booksim
