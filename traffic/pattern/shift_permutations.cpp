// The permutations that add to an address, or to each of its coordinates.

#include <functional>
#include <numeric>

#include "core/read.h"
#include "core/registry.h"
#include "traffic/pattern/permutation.h"

namespace flitsim {
namespace {

using Context = Permutation::Context;
using Result = std::unique_ptr<Permutation>;

constexpr Option kBy{"by", Option::Type::integer, "1", "what is added; may be negative"};
constexpr Option kPower{"i", Option::Type::integer, Option::kRequired, "the power of 2"};
constexpr Option kSign{"sign", Option::Type::text, "plus", "plus (+, 1) or minus (-, -1)"};

Result shift(const Context& context, std::int64_t by) {
  const std::int64_t nodes = context.nodes();
  return context.tabulate([=](std::uint32_t address) {
    return static_cast<std::uint32_t>((address + (by % nodes) + nodes) % nodes);
  });
}

/// Nodes without coordinates count as one ring.
Result along_each_dimension(const Context& context, std::uint32_t (*step)(std::uint32_t extent)) {
  std::vector<std::uint32_t> shape = context.topology.shape;
  if (std::reduce(shape.begin(), shape.end(), 1U, std::multiplies<>()) != context.nodes()) {
    shape = {context.nodes()};
  }
  return context.tabulate([&](std::uint32_t address) {
    std::uint32_t moved = 0;
    std::uint32_t stride = 1;
    for (const std::uint32_t extent : shape) {
      moved += ((address / stride) + step(extent)) % extent * stride;
      stride *= extent;
    }
    return moved;
  });
}

Result pm2i(Options& options, const Context& context) {
  const std::int64_t distance = std::int64_t{1} << read_integer(options[kPower], 0, 62);
  const std::string& sign = read_text(options[kSign]);
  if (sign == "-" || sign == "-1" || canonical_name(sign) == "minus") {
    return shift(context, -distance);
  }
  if (sign != "+" && sign != "+1" && sign != "1" && canonical_name(sign) != "plus") {
    options[kSign].reject(kSign.help);
  }
  return shift(context, distance);
}

}  // namespace

void register_shift_permutations(Registry& registry) {
  registry.add<Permutation>({"identity", "every node to itself"},
                            [](Options&, const Context& context) { return shift(context, 0); });
  registry.add<Permutation>({"shift", "adds a constant, modulo the nodes", {kBy}},
                            [](Options& options, const Context& context) {
                              return shift(context, read_integer(options[kBy], -kAnyInteger));
                            });
  registry.add<Permutation>({"pm2i", "adds or subtracts 2^i, modulo the nodes", {kPower, kSign}},
                            pm2i);
  registry.add<Permutation>({"tornado", "just short of half-way round each dimension"},
                            [](Options&, const Context& context) {
                              return along_each_dimension(
                                  context, [](std::uint32_t k) { return (k - 1) / 2; });
                            });
  registry.add<Permutation>({"neighbor", "one step up each dimension", {}, {"neighbour"}},
                            [](Options&, const Context& context) {
                              return along_each_dimension(context,
                                                          [](std::uint32_t) { return 1U; });
                            });
}

}  // namespace flitsim
