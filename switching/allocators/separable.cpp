#include <algorithm>
#include <memory>

#include "core/read.h"
#include "core/registry.h"
#include "switching/allocator.h"

namespace flitsim {
namespace {

constexpr std::int64_t kMostIterations = 64;
constexpr Option kIterations{"iterations", Option::Type::integer, "1",
                             "rounds of matching, each among those that are still unmatched"};

Request& request_at(Request& request) { return request; }
Request& request_at(Request* request) { return *request; }

/// Where priorities decide: nowhere, among the VCs that make the same request, or among all.
enum class Priorities : std::uint8_t { none, within_cell, everywhere };

/// The round-robin arbiters of all inputs, or of all outputs. Each has a pointer to the port of the
/// other side that it prefers.
///
/// A port's claim is the rank of its best request, which takes no branch to find. With priorities
/// it is the position of that request instead.
template <bool kAtInputs, Priorities kPriorities>
class Arbiters {
 public:
  Arbiters(const Matching& matching, const AllocatorState& state)
      : requests_(matching.requests().data()),
        ports_((kAtInputs ? state.inputs : state.outputs).data()) {}

  void offer_if(bool wanted, const Request& request) const {
    std::uint64_t& claim = port(request).claim;
    if constexpr (kPriorities == Priorities::none) {
      claim = std::min(claim, claim_of(request) | (std::uint64_t{wanted} - 1));
    } else if (wanted && (claim == AllocatorPort::kNoClaim || beats(request, requests_[claim]))) {
      claim = claim_of(request);
    }
  }
  bool has_chosen(const Request& request) const { return port(request).claim == claim_of(request); }
  void reset_if(bool wanted, const Request& request) const {
    port(request).claim |= AllocatorPort::kNoClaim * std::uint64_t{wanted};
  }
  void move_past_if_granted(const Request& request) const {
    std::uint32_t& pointer = port(request).word;
    pointer += (other_side(request) + 1 - pointer) * std::uint32_t{request.granted};
  }

 private:
  static constexpr std::uint32_t kTurnBits = 0x7fff'ffff;

  AllocatorPort& port(const Request& request) const {
    return ports_[kAtInputs ? request.input : request.output];
  }
  static std::uint32_t other_side(const Request& request) {
    return kAtInputs ? request.output : request.input;
  }
  /// The distance is unsigned, so what lies before the pointer comes last. No rank is `kNoClaim`.
  std::uint64_t rank(const Request& request) const {
    return std::uint64_t{other_side(request) - port(request).word} << 32U |
           (request.turn & kTurnBits);
  }
  std::uint64_t claim_of(const Request& request) const {
    if constexpr (kPriorities == Priorities::none) return rank(request);
    return static_cast<std::uint64_t>(&request - requests_);
  }
  bool beats(const Request& request, const Request& rival) const {
    const bool heeds =
        kPriorities == Priorities::everywhere || other_side(request) == other_side(rival);
    return heeds && request.priority != rival.priority ? request.priority > rival.priority
                                                       : rank(request) < rank(rival);
  }

  const Request* requests_;
  AllocatorPort* ports_;
};

/// Two ranks of arbiters, of which the second sees only the winners of the first.
template <bool kInputFirst, bool kHeedsPriority>
class Separable final : public Allocator {
 public:
  explicit Separable(int iterations) : iterations_(iterations) {}

  void allocate(Matching& matching, const AllocatorState& state) const override {
    constexpr Priorities kHeeded =
        kHeedsPriority ? Priorities::everywhere : Priorities::within_cell;
    matching.has_priorities() ? match<kHeeded>(matching, state)
                              : match<Priorities::none>(matching, state);
  }

  bool heeds_priority() const override { return kHeedsPriority; }
  bool is_separable() const override { return true; }
  std::optional<Side> first_of_two_ranks() const override {
    if (iterations_ > 1) return std::nullopt;
    return kInputFirst ? Side::inputs : Side::outputs;
  }

 private:
  /// Only the first iteration moves the pointers, or a request could be passed over for ever.
  template <Priorities kPriorities>
  void match(Matching& matching, const AllocatorState& state) const {
    const Arbiters<kInputFirst, kPriorities> first(matching, state);
    const Arbiters<!kInputFirst, kPriorities> second(matching, state);
    const auto iterate = [&](auto open, bool moves_pointers) {
      for (auto& item : open) first.offer_if(true, request_at(item));
      for (auto& item : open) {
        Request& request = request_at(item);
        request.granted = first.has_chosen(request);
        second.offer_if(request.granted, request);
      }
      for (auto& item : open) {
        request_at(item).granted &= second.has_chosen(request_at(item));
        // A copy, which the stores below cannot change.
        const Request request = request_at(item);
        first.reset_if(true, request);
        second.reset_if(request.granted, request);
        if (!moves_pointers) continue;
        first.move_past_if_granted(request);
        second.move_past_if_granted(request);
      }
      if (iterations_ == 1) return;
      for (auto& item : open) {
        if (request_at(item).granted) matching.grant(request_at(item));
      }
    };

    iterate(matching.requests(), true);
    for (int iteration = 1; iteration < iterations_; ++iteration) {
      const std::span<Request*> open = matching.list_open();
      if (open.empty()) return;
      iterate(open, false);
    }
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
