#include <algorithm>
#include <bit>
#include <limits>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/families/chordal_ring.h"
#include "routing/algorithms/require_view.h"

namespace flitsim {
namespace {

constexpr Option kBalanced{"balanced", Option::Type::flag, "true",
                           "share equally long ways between both directions, and runs of hops "
                           "between both VC classes"};

/// Shortest paths on a chordal ring, with the hops sorted by port. Hops commute there, so sorting
/// costs nothing, and the way depends only on how far round the destination is.
///
/// Only a run of hops through one port can close a cycle. Its VC class is the number of times that
/// it has yet to pass node 0, so the class falls each time that it does.
///
/// That leaves class 1 nearly idle, and sends all equally long ways in one direction. So in the
/// balanced form a run that never passes node 0 may keep to class 1, and half of the sources take
/// the mirror image of each way.
class ChordOrder final : public Routing {
 public:
  ChordOrder(const ChordalRing& ring, const Graph& graph, bool balanced)
      : steps_(ring.steps), runs_(graph.nodes()), repeats_(steps_.size()), balanced_(balanced) {
    const std::uint32_t nodes = graph.nodes();
    std::vector<std::uint32_t> distance(nodes, std::numeric_limits<std::uint32_t>::max());
    std::vector<std::uint32_t> queue = {0};
    distance[0] = 0;
    for (std::size_t done = 0; done < queue.size(); ++done) {
      const std::uint32_t rest = queue[done];
      for (Port port; port.index < steps_.size(); ++port.index) {
        const std::uint32_t gap = graph.neighbor(Vertex{rest}, port).index;
        if (distance[gap] <= distance[rest]) continue;
        const bool first = distance[gap] != distance[rest] + 1;
        if (first) queue.push_back(gap);
        distance[gap] = distance[rest] + 1;
        if (first || port < runs_[gap].port)
          runs_[gap] = {port, runs_[rest].port == port ? runs_[rest].hops + 1 : 1};
      }
    }
    for (const Run& run : runs_) {
      if (run.hops < 2) continue;
      repeats_[run.port.index] = true;
      if (balanced) repeats_[opposite(run.port).index] = true;
      classes_ = std::max(classes_, 1 + laps(nodes - 1, run));
    }
  }

  void route(const Header& header, Candidates& out) const override {
    const auto nodes = static_cast<std::uint32_t>(runs_.size());
    const std::uint32_t at = header.at.index;
    const std::uint32_t to = header.destination.index;
    const RouteState mirrored = header.state & kMirrored;
    Run run = runs_[(mirrored != 0 ? at + nodes - to : to + nodes - at) % nodes];
    if (mirrored != 0) run.port = opposite(run.port);
    const std::uint32_t progress = steps_[run.port.index] > 0 ? at : nodes - 1 - at;
    Candidate hop{.port = run.port, .vc_class = static_cast<std::uint8_t>(laps(progress, run))};
    const RouteState kept = header.state >> 1U;
    if (!repeats_[run.port.index] || (balanced_ && kept == 0 && run.hops == 1)) {
      hop.vc_class = kAnyVc;
    } else if (balanced_) {
      const RouteState last = kept != 0 ? kept - 1 : hop.vc_class > 0 ? 0 : parity(to);
      hop.vc_class = std::max(hop.vc_class, static_cast<std::uint8_t>(last));
      if (run.hops > 1) hop.state = (last + 1) << 1U;
    }
    hop.state |= mirrored;
    out.add(hop);
  }

  RouteState start(Node source, Node /*destination*/, std::uint64_t /*which*/) const override {
    return balanced_ ? parity(source.index) : 0;
  }
  int vc_classes() const override { return classes_; }
  bool deterministic() const override { return true; }

 private:
  struct Run {
    Port port;
    std::uint32_t hops = 0;
  };

  /// Above this bit, a state has the class in which the current run ends, plus 1, or 0 between
  /// runs.
  static constexpr RouteState kMirrored = 1;

  /// Of the bits, so that it splits the nodes that a chord joins too.
  static RouteState parity(std::uint32_t node) { return std::popcount(node) % 2; }
  /// A chord across the ring is the last step, and its own opposite.
  Port opposite(Port port) const {
    return (port.index ^ 1U) < steps_.size() ? Port{port.index ^ 1U} : port;
  }
  int laps(std::uint64_t progress, Run run) const {
    return static_cast<int>(
        (progress + std::uint64_t{run.hops} * std::abs(steps_[run.port.index])) / runs_.size());
  }

  const std::vector<std::int32_t>& steps_;
  /// The first run of the way to each node from node 0.
  std::vector<Run> runs_;
  /// By port: whether any way takes it twice.
  std::vector<bool> repeats_;
  bool balanced_;
  int classes_ = 1;
};

}  // namespace

void register_chord_order(Registry& registry) {
  registry.add<Routing>(
      {"chord_order",
       "shortest paths round a chordal ring or PM2I, short links first",
       {kBalanced}},
      [](Options& options, const Routing::Context& context) -> std::unique_ptr<Routing> {
        return std::make_unique<ChordOrder>(
            require_view<ChordalRing>(context, "chord_order", "a chordal ring or PM2I network",
                                      options.place()),
            context.topology.graph, read_flag(options[kBalanced]));
      });
}

}  // namespace flitsim
