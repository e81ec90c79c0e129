// The permutations that flip or move the bits of an address.

#include <fmt/core.h>

#include "core/read.h"
#include "core/registry.h"
#include "traffic/pattern/permutation.h"

namespace flitsim {
namespace {

using Address = std::uint32_t;
using Context = Permutation::Context;
using Result = std::unique_ptr<Permutation>;

constexpr Option kBit{"bit", Option::Type::integer, Option::kRequired, "the bit, from 0"};
constexpr Option kBits{"bits", Option::Type::integer, Option::kRequired, "how many bits rotate"};

/// Rotates the `width` bits from `lowest` up by `by` places to the left, then flips `flipped`.
Result rotation(const Context& context, Address lowest, Address width, Address by,
                Address flipped = 0) {
  const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
  return context.tabulate([=](Address address) {
    const std::uint64_t field = (address >> lowest) & mask;
    const std::uint64_t rotated = ((field << by) | (field >> (width - by))) & mask;
    return static_cast<Address>(address ^ ((field ^ rotated) << lowest) ^ flipped);
  });
}

Result flip(const Context& context, Address flipped) {
  return rotation(context, 0, context.bits(), 0, flipped);
}

Address read_width(const Options& options, const Context& context) {
  return static_cast<Address>(read_integer(options[kBits], 1, context.bits()));
}

Result butterfly(Options& /*options*/, const Context& context) {
  const Address top = context.bits() - 1;
  return context.tabulate([=](Address address) {
    const Address differ = (address ^ (address >> top)) & 1U;
    return address ^ (differ | (differ << top));
  });
}

Result bit_reversal(Options& /*options*/, const Context& context) {
  return context.tabulate([bits = context.bits()](Address address) {
    Address reversed = 0;
    for (Address bit = 0; bit < bits; ++bit) reversed = (reversed << 1U) | ((address >> bit) & 1U);
    return reversed;
  });
}

Result transpose(Options& /*options*/, const Context& context) {
  const std::vector<std::uint32_t>& shape = context.topology.shape;
  Address side = 1;
  while (side * side < context.nodes()) side *= 2;
  if (shape.size() == 2 && shape[0] == shape[1]) side = shape[0];
  if (side * side != context.nodes()) {
    throw InputError(context.place,
                     fmt::format("'transpose' needs a square 2-D grid or a number of nodes that is "
                                 "a power of 4, but the network is {} with {} nodes",
                                 context.topology.description, context.nodes()));
  }
  return context.tabulate(
      [=](Address address) { return (address % side * side) + (address / side); });
}

}  // namespace

void register_bit_permutations(Registry& registry) {
  registry.add<Permutation>({"exchange", "flips bit 0"},
                            [](Options&, const Context& context) { return flip(context, 1); });
  registry.add<Permutation>(
      {"cube", "flips one bit", {kBit}}, [](Options& options, const Context& context) {
        const auto bit = static_cast<Address>(read_integer(options[kBit], 0, context.bits() - 1));
        return flip(context, 1U << bit);
      });
  registry.add<Permutation>(
      {"bit_complement", "flips every bit", {}, {"complement"}},
      [](Options&, const Context& context) { return flip(context, context.nodes() - 1); });
  registry.add<Permutation>(
      {"shuffle", "rotates the bits left", {}, {"perfect_shuffle"}},
      [](Options&, const Context& context) { return rotation(context, 0, context.bits(), 1); });
  registry.add<Permutation>({"inverse_shuffle", "rotates the bits right", {}, {"unshuffle"}},
                            [](Options&, const Context& context) {
                              return rotation(context, 0, context.bits(), context.bits() - 1);
                            });
  registry.add<Permutation>({"sub_shuffle", "rotates the lowest bits left", {kBits}},
                            [](Options& options, const Context& context) {
                              return rotation(context, 0, read_width(options, context), 1);
                            });
  registry.add<Permutation>({"super_shuffle", "rotates the highest bits left", {kBits}},
                            [](Options& options, const Context& context) {
                              const Address width = read_width(options, context);
                              return rotation(context, context.bits() - width, width, 1);
                            });
  registry.add<Permutation>(
      {"shuffle_exchange", "rotates the bits left, then flips bit 0"},
      [](Options&, const Context& context) { return rotation(context, 0, context.bits(), 1, 1); });
  registry.add<Permutation>({"butterfly", "swaps the highest and the lowest bit"}, butterfly);
  registry.add<Permutation>({"bit_reversal", "reverses the bits", {}, {"bit_reverse"}},
                            bit_reversal);
  registry.add<Permutation>({"transpose", "swaps x and y, or the two halves of the bits"},
                            transpose);
}

}  // namespace flitsim
