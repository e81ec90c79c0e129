#include <memory>
#include <tuple>

#include "core/read.h"
#include "core/registry.h"
#include "switching/allocator.h"

namespace flitsim {
namespace {

constexpr std::int64_t kMostIterations = 64;
constexpr Option kIterations{"iterations", Option::Type::integer, "1",
                             "rounds of matching, each among those that are still unmatched"};

/// Two ranks of round-robin arbiters. Each input and each output has a pointer to the port of the
/// other side that it prefers.
template <bool kInputFirst, bool kHeedsPriority>
class Separable final : public Allocator {
 public:
  explicit Separable(int iterations) : iterations_(iterations) {}

  /// Only the first iteration moves the pointers, or a request could be passed over for ever.
  void allocate(Matching& matching, const AllocatorState& state) const override {
    const auto grant_and_move = [&](Request& request) {
      matching.grant(request);
      state.inputs[request.input] = request.output + 1;
      state.outputs[request.output] = request.input + 1;
    };
    if (matching.requests().size() == 1) {
      grant_and_move(matching.requests().front());
      return;
    }
    iterate(matching, state, matching.requests(), grant_and_move);
    for (int iteration = 1; iteration < iterations_; ++iteration) {
      const std::span<Request*> open = matching.list_open();
      if (open.empty()) return;
      for (const Request* request : open) {
        matching.input_choice(*request) = matching.output_choice(*request) = nullptr;
      }
      iterate(matching, state, open, [&](Request& request) { matching.grant(request); });
    }
  }

  bool heeds_priority() const override { return kHeedsPriority; }

 private:
  static Request& request_at(Request& request) { return request; }
  static Request& request_at(Request* request) { return *request; }

  template <class Item, class Grant>
  static void iterate(Matching& matching, const AllocatorState& state, std::span<Item> open,
                      const Grant& grant) {
    for (Item& item : open) offer<kInputFirst>(matching, state, request_at(item));
    for (Item& item : open) {
      Request& request = request_at(item);
      if (choice<kInputFirst>(matching, request) == &request)
        offer<!kInputFirst>(matching, state, request);
    }
    for (Item& item : open) {
      Request& request = request_at(item);
      if (choice<!kInputFirst>(matching, request) == &request) grant(request);
    }
  }

  template <bool kAtInput>
  static Request*& choice(Matching& matching, const Request& request) {
    return kAtInput ? matching.input_choice(request) : matching.output_choice(request);
  }

  /// Shows the request to the arbiter of its input, or of its output.
  template <bool kAtInput>
  static void offer(Matching& matching, const AllocatorState& state, Request& request) {
    Request*& best = choice<kAtInput>(matching, request);
    if (best == nullptr) {
      best = &request;
      return;
    }
    // Unsigned, so what lies before the pointer comes last.
    const auto distance = [&](const Request& of) {
      return kAtInput ? of.output - state.inputs[of.input] : of.input - state.outputs[of.output];
    };
    const std::uint32_t own = distance(request);
    const std::uint32_t to_beat = distance(*best);
    const bool wins = (kHeedsPriority || own == to_beat) && request.priority != best->priority
                          ? request.priority > best->priority
                          : std::tie(own, request.turn) < std::tie(to_beat, best->turn);
    if (wins) best = &request;
  }

  int iterations_;
};

template <bool kInputFirst, bool kHeedsPriority>
std::unique_ptr<Allocator> make(Options& options, const Setting& /*setting*/) {
  return std::make_unique<Separable<kInputFirst, kHeedsPriority>>(
      static_cast<int>(read_integer(options[kIterations], 1, kMostIterations)));
}

}  // namespace

void register_separable(Registry& registry) {
  registry.add<Allocator>({"separable_input_first",
                           "each input picks a request, then each output picks an input",
                           {kIterations},
                           {"input_first"}},
                          make<true, true>);
  registry.add<Allocator>({"separable_output_first",
                           "each output picks a request, then each input picks an output",
                           {kIterations},
                           {"output_first"}},
                          make<false, true>);
  registry.add<Allocator>(
      {"islip", "output first, by round-robin alone: it ignores priorities", {kIterations}},
      make<false, false>);
}

}  // namespace flitsim
