#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "routing/tables/lanes.h"
#include "routing/tables/layers.h"
#include "routing/tables/path_weights.h"

namespace flitsim {

/// The paths to the targets of some lanes, over the links of up to one speed.
///
/// A state is a router, and the highest phase that a packet there may still use. From its ample
/// phase on, a router has no more paths to gain. A table outgrows the cache, so all that is known
/// of a state lies together: each lane's worth, the lanes whose ample phase is no lower, and for
/// each arc the lanes that take it.
class PackedPaths {
 public:
  using Phases = std::array<std::uint8_t, kLanes>;

  /// One lane's part, for routing. A router's `place` is the same in all paths on its graph.
  class Lane {
   public:
    Lane(const PackedPaths& paths, std::size_t lane)
        : bytes_(paths.bytes_.data()),
          stride_(paths.stride_),
          last_(paths.phases_ - 1),
          lane_(lane) {}

    const std::uint8_t* state(std::size_t place, int phase) const {
      return bytes_ + static_cast<std::size_t>(std::min(phase, last_)) * stride_ + place;
    }
    Worth worth(const std::uint8_t* of_state) const {
      Worth value = 0;
      std::memcpy(&value, of_state + lane_ * sizeof value, sizeof value);
      return value;
    }
    /// Visits the ports that are on a path, in order.
    template <class Visitor>
    void for_each_port(const std::uint8_t* of_state, std::uint32_t degree, Visitor visit) const {
      for (std::uint32_t port = 0; port < degree; port += 8) {
        const std::uint64_t own = 0x0101'0101'0101'0101U >> (64 - 8 * std::min(8U, degree - port));
        std::uint64_t bits =
            (boost::endian::load_little_u64(of_state + kArcs + port) >> lane_) & own;
        for (; bits != 0; bits &= bits - 1)
          visit(port + static_cast<std::uint32_t>(std::countr_zero(bits)) / 8);
      }
    }

   private:
    const std::uint8_t* bytes_;
    std::size_t stride_;
    int last_;
    std::size_t lane_;
  };

  PackedPaths() = default;
  /// `arrivals` has by router the lanes whose target it is. It has no paths yet.
  PackedPaths(const Graph& graph, std::vector<LaneMask> arrivals, int phases);

  /// Of the paths that use so many phases.
  static std::size_t size(const Graph& graph, std::size_t phases) {
    return (sizeof(Phases) + 2) * graph.vertices() + phases * bytes_per_phase(graph);
  }
  static std::size_t place(std::uint32_t first_arc, Vertex at) {
    return kArcs * at.index + first_arc;
  }

  /// It begins as a copy of the one before.
  void add_phase();
  /// Notes the lanes that have not passed their ample phase in the latest one. Returns the masks of
  /// the router's arcs, for the caller to change.
  LaneMask* add_state(std::uint32_t first_arc, Vertex at, LaneMask lanes) {
    std::uint8_t* state =
        &*(bytes_.end() - static_cast<std::ptrdiff_t>(stride_ - place(first_arc, at)));
    tops_[at.index] = static_cast<std::uint8_t>(phases_ - 1);
    state[kOwnLanes] = lanes;
    return state + kArcs;
  }
  void set_ample_phases(Vertex at, Shorts phases) {
    ample_[at.index] = std::bit_cast<Phases>(__builtin_convertvector(phases, Bytes));
  }
  /// Until then every worth is 0.
  void weigh(const RouterGraph& routers, const Layers& layers, PathWeights& weights);

  bool empty() const { return bytes_.empty(); }
  int ample_phase(Vertex at, std::size_t lane) const { return ample_[at.index][lane]; }
  /// Visits each state's router, its masks, and the lanes in which it is not past the ample phase.
  template <class Visitor>
  void for_each_state(const RouterGraph& routers, Visitor visit) const {
    for (Vertex at; at.index < tops_.size(); ++at.index) {
      const auto [first, ends] = routers.exits(at);
      for (std::size_t phase = 0, top = tops_[at.index]; phase <= top; ++phase) {
        const std::uint8_t* state = &bytes_[phase * stride_ + place(first, at)];
        visit(at, std::span(state + kArcs, ends.size()), state[kOwnLanes]);
      }
    }
  }

  /// The part that is reached from these lanes, which are by router, in their ample phases or in
  /// any.
  PathGraph paths_from(const RouterGraph& routers, const Layers& layers,
                       std::span<const LaneMask> sources, bool in_any_phase = false) const;

 private:
  static constexpr std::size_t kOwnLanes = kLanes * sizeof(Worth);
  static constexpr std::size_t kArcs = kOwnLanes + 1;

  /// The masks are read 8 at a time, even those of the last router.
  static std::size_t bytes_per_phase(const Graph& graph) {
    return kArcs * graph.vertices() + graph.channels() + 8;
  }

  int phases_ = 0;
  std::size_t stride_ = 0;
  /// By phase, then by router.
  std::vector<std::uint8_t> bytes_;
  /// These are by router. The first is the highest of its ample phases.
  std::vector<std::uint8_t> tops_;
  std::vector<Phases> ample_;
  std::vector<LaneMask> arrivals_;
};

}  // namespace flitsim
