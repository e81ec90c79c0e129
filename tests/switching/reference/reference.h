#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "switching/allocator.h"
#include "switching/network.h"

namespace flitsim {

/// A built-in allocator, and what the reference engine must know to imitate it.
struct KnownAllocator final : Allocator {
  enum class Scheme : std::uint8_t { input_first, output_first, islip, wavefront };

  explicit KnownAllocator(Scheme kind, int rounds = 1, bool skipping = false);
  void allocate(Matching& matching, const AllocatorState& state) const override {
    real->allocate(matching, state);
  }
  std::size_t extra_words(std::size_t inputs, std::size_t outputs) const override {
    return real->extra_words(inputs, outputs);
  }
  bool heeds_priority() const override { return real->heeds_priority(); }
  bool is_separable() const override { return real->is_separable(); }
  std::optional<Side> first_of_two_ranks() const override { return real->first_of_two_ranks(); }

  Scheme scheme;
  int iterations;
  bool skips_idle;
  std::unique_ptr<Allocator> real;
};

/// What the reference engine counted besides the deliveries.
struct ReferenceTotals {
  RouterActivity activity;
  /// By channel.
  std::vector<Words> carried;
  /// Every flit on every link, in no order.
  std::vector<Crossing> crossings;
  /// How often a head left a VC that it could have taken to another.
  std::int64_t yields = 0;
};

/// The rules of docs/timing.md, written as plainly as possible: every flit is an object, and every
/// router runs at every instant at which anything is due. It shares no code with the real router.
/// Simulates everything before `until`. Every allocator must be a `KnownAllocator`.
ReferenceTotals run_reference(const NetworkSetup& setup, Workload& workload, Observer& observer,
                              Tick until);

}  // namespace flitsim
