#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/clock.h"
#include "switching/kernel/huge_pages.h"
#include "switching/kernel/layout.h"
#include "switching/kernel/partitioning.h"
#include "switching/kernel/pool.h"
#include "switching/kernel/state.h"
#include "switching/network.h"

namespace flitsim::engine {

/// The state of every link and buffer, in flat arrays that all partitions share.
template <class F>
struct Fabric {
  using Mask = F::Mask;
  /// More than any packet has flits or any buffer slots.
  static constexpr F::Count kEndlessCredits = std::numeric_limits<typename F::Count>::max();

  Fabric(const NetworkSetup& network, Layout sizes, const Workload& workload);

  static std::uint64_t bytes_needed(const NetworkSetup& setup, const Layout& layout) {
    const std::uint64_t terminals = layout.links - layout.channels;
    const std::uint64_t per_vc = sizeof(Vc<F>) + (setup.report_hops ? sizeof(HopTimes) : 0);
    return layout.links * (sizeof(Link<F>) + (F::kVaried ? sizeof(std::uint32_t) : 0)) +
           layout.vc_slots() * per_vc +
           terminals * (setup.queues * sizeof(SourceQueue) + sizeof(Tick));
  }

  LinkId first_terminal(Node node) const {
    return F::kGeneral ? layout.terminal_of(node) : layout.channels + node.index;
  }
  LinkId end_terminal(Node node) const { return first_terminal(Node{node.index + 1}); }

  void place(Input<F>& input, Vertex at) const {
    input.vertex = at;
    input.port_zero = graph.channel(at, Port{0}).index;
  }

  /// Appends a link that is only an input. The arrays may move.
  LinkId add_input() {
    links.emplace_back().input.reach = kNoFarEnd;
    size_by_links();
    return static_cast<LinkId>(links.size() - 1);
  }

  NetworkSetup setup;
  Graph graph;
  Layout layout;
  Partitioning parts;
  /// By link, in a varied network: its position in the next two.
  std::vector<std::uint32_t> link_classes;
  /// By link class, and then the timing of terminals.
  std::vector<LinkTiming> timings;
  /// The position of the one that most channels have.
  std::size_t usual_timing = 0;
  /// The same as `timings` for the slots of each VC.
  std::vector<typename F::Count> depths;
  /// By VC class.
  std::array<Mask, kAnyVc + 1> class_vcs{};

  LargeArray<Link<F>> links;
  LargeArray<Vc<F>> vcs;
  /// By VC, if hops are reported.
  std::vector<HopTimes> hop_times;
  /// By terminal, and then by queue.
  std::vector<SourceQueue> source_queues;
  /// By node: when it will next be asked for a message.
  std::vector<Tick> source_alarms;
  Store<Packet<F>> packets;
  Store<Transfer<F>> transfers;

 private:
  void size_by_links();
  void connect_channels();
  void connect_terminals();
  void share_media();
  void spread_ejection();
};

template <class F>
Fabric<F>::Fabric(const NetworkSetup& network, Layout sizes, const Workload& workload)
    : setup(network),
      graph(*network.graph),
      layout(std::move(sizes)),
      parts(network, layout, workload),
      timings(network.timing.links),
      depths(network.link_buffers.begin(), network.link_buffers.end()),
      source_queues((layout.links - graph.channels()) * setup.queues),
      source_alarms(graph.nodes(), kNever) {
  timings.push_back(setup.timing.base);
  depths.resize(timings.size(), static_cast<F::Count>(setup.buffer));
  for (const LinkTiming& timing : timings) checked_product(timing.tw, setup.framing.flit.count);

  class_vcs.fill(static_cast<Mask>(Routing::first_vcs(setup.vcs)));
  for (int vc_class = 0; vc_class < setup.routing->vc_classes(); ++vc_class) {
    class_vcs[static_cast<std::size_t>(vc_class)] =
        static_cast<Mask>(setup.routing->vcs_of(vc_class, setup.vcs));
  }

  Link<F> link{};
  link.output.free_vcs = class_vcs[kAnyVc];
  links.assign(layout.links, link);
  size_by_links();
  connect_channels();
  connect_terminals();
  share_media();
  spread_ejection();
  if (layout.equal_links) return;
  std::vector<std::uint32_t> channels_with(timings.size());
  for (Channel each; each.index < graph.channels(); ++each.index) {
    ++channels_with[graph.link_class(each)];
  }
  usual_timing =
      static_cast<std::size_t>(std::ranges::max_element(channels_with) - channels_with.begin());
}

template <class F>
void Fabric<F>::size_by_links() {
  Vc<F> empty{};
  empty.credits = static_cast<F::Count>(setup.buffer);
  vcs.resize(links.size() << layout.vc_bits, empty);
  const auto of_terminals = static_cast<std::uint32_t>(timings.size() - 1);
  if (F::kVaried) link_classes.resize(links.size(), of_terminals);
  if (setup.report_hops) hop_times.resize(vcs.size());
}

template <class F>
void Fabric<F>::connect_channels() {
  for (std::uint32_t from = 0; from < graph.vertices(); ++from) {
    for (std::uint32_t port = 0; port < graph.degree(Vertex{from}); ++port) {
      const Channel channel = graph.channel(Vertex{from}, Port{port});
      Link<F>& link = links[channel.index];
      place(link.input, graph.target(channel));
      const auto sender = static_cast<Far>(parts.of(Vertex{from}));
      const auto receiver = static_cast<Far>(parts.of(link.input.vertex));
      if (sender != receiver) {
        link.input.reach = {.local = false, .far = sender};
        link.output.reach = {.local = false, .far = receiver};
      }
      if constexpr (F::kVaried) {
        link_classes[channel.index] = graph.link_class(channel);
        for (VcId vc = 0; vc < 1U << layout.vc_bits; ++vc) {
          vcs[channel.index << layout.vc_bits | vc].credits = depths[graph.link_class(channel)];
        }
      }
    }
  }
}

template <class F>
void Fabric<F>::connect_terminals() {
  for (std::uint32_t node = 0; node < graph.nodes(); ++node) {
    for (LinkId id = first_terminal(Node{node}); id < end_terminal(Node{node}); ++id) {
      Link<F>& link = links[id];
      place(link.input, Node{node});
      link.input.reach = link.output.reach = kNoFarEnd;
      for (VcId vc = id << layout.vc_bits; vc < (id + 1) << layout.vc_bits; ++vc) {
        vcs[vc].credits = kEndlessCredits;
      }
    }
  }
}

template <class F>
void Fabric<F>::share_media() {
  if constexpr (F::kGeneral) {
    std::vector<LinkId> first_on_medium(graph.media(), kNone);
    for (LinkId id = 0; id < links.size(); ++id) {
      const Medium medium = id < graph.channels() ? graph.medium(Channel{id}) : kNoMedium;
      LinkId wire = id;
      if (medium != kNoMedium) {
        wire = first_on_medium[medium.index] = std::min(first_on_medium[medium.index], id);
      }
      links[id].output.extended.wire = wire;
    }
  }
}

/// A node's inputs, in order of their numbers, take its ejection ports in turn.
template <class F>
void Fabric<F>::spread_ejection() {
  if constexpr (F::kGeneral) {
    std::vector<std::uint32_t> inputs_seen(graph.nodes());
    for (Link<F>& link : links) {
      const Vertex at = link.input.vertex;
      if (!graph.is_node(at)) continue;
      const LinkId first = first_terminal(at);
      link.input.extended.ejection = first + inputs_seen[at.index]++ % (end_terminal(at) - first);
    }
  }
}

}  // namespace flitsim::engine
