#include "sim/pictures/recorders.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "switching/router.h"

namespace flitsim {
namespace {

/// The time from one event to another, or -1 if that never came.
std::int64_t span(Tick from, Tick to) { return to == kNever ? -1 : (to - from).count; }

std::int64_t number(std::optional<Channel> channel) {
  return channel ? std::int64_t{channel->index} : -1;
}

void join_pairs(std::vector<std::vector<float>>& intervals) {
  const std::size_t half = intervals.size() / 2;
  for (std::size_t index = 0; index < half; ++index) {
    std::ranges::transform(intervals[2 * index], intervals[2 * index + 1], intervals[index].begin(),
                           [](float first, float second) { return (first + second) / 2; });
  }
  intervals.resize(half);
}

std::vector<int> percentages(const std::vector<std::vector<float>>& intervals) {
  std::vector<int> all;
  all.reserve(intervals.empty() ? 0 : intervals.size() * intervals.front().size());
  for (const std::vector<float>& shares : intervals) {
    // Rounds to the nearest, as std::lround does with a call for each.
    for (const float share : shares) all.push_back((static_cast<int>(200 * share) + 1) / 2);
  }
  return all;
}

}  // namespace

/// Finds how long each flit stayed at the far end of its link. A hop says which packet that came in
/// is which that went out, and the flits of a packet keep their order.
class MessageRecorder::Stays {
 public:
  explicit Stays(const MessageRecorder& recorder)
      : recorder_(recorder), flits_(recorder.flits_), stays_(flits_.size(), -1) {
    for (std::uint32_t index = 0; index < flits_.size(); ++index) {
      const auto& [row, crossing] = flits_[index];
      std::vector<Packet>& packets = links_[{row, crossing.channel.index}].packets;
      auto open = packets.rbegin();
      // Without buffers, each flit travels as a packet of its own.
      const bool leads = crossing.head || recorder.network_.router->is_bufferless();
      while (!leads && open != packets.rend() && flits_[open->front()].crossing.vc != crossing.vc)
        ++open;
      (leads || open == packets.rend() ? packets.emplace_back() : *open).push_back(index);
    }
    for (const Hop& hop : recorder.hops_) follow(hop);
    for (auto& [key, link] : links_) follow_unfinished(key.first, Channel{key.second}, link);
  }

  const std::vector<std::int64_t>& by_flit() const { return stays_; }

 private:
  /// Positions among the flits.
  using Packet = std::vector<std::uint32_t>;
  /// One message's packets on one channel.
  struct Link {
    std::vector<Packet> packets;
    /// How many are known to have left the near router, and the far one.
    std::size_t sent = 0;
    std::size_t gone = 0;
  };

  void leave(std::uint32_t flit, Tick time) {
    stays_[flit] =
        std::max({stays_[flit], (time - flits_[flit].crossing.arrival).count, std::int64_t{0}});
  }

  void pass_on(const Packet& in, const Packet& out) {
    // Packets on different VCs may overtake each other, and the last is shorter.
    const bool whole = flits_[out.back()].crossing.tail;
    for (std::size_t place = 0; place < in.size() && (whole || place < out.size()); ++place) {
      leave(in[place], flits_[out[std::min(place, out.size() - 1)]].crossing.start);
    }
  }

  void follow(const Hop& hop) {
    const Packet* out = nullptr;
    if (hop.to) {
      Link& link = links_[{hop.row, hop.to->index}];
      if (link.sent < link.packets.size()) out = &link.packets[link.sent++];
    }
    if (!hop.from) return;
    Link& link = links_[{hop.row, hop.from->index}];
    const bool forks = recorder_.copies_[hop.row] > 1;
    std::size_t& gone = forks ? copied_[{hop.row, hop.from->index, number(hop.to)}] : link.gone;
    if (gone == link.packets.size()) return;
    const Packet& in = link.packets[gone++];
    if (out != nullptr) pass_on(in, *out);
    if (hop.to) return;
    // An ejection port reports whole packets, whose flits leave at even intervals or as they come.
    const Tick each{(hop.end - hop.start).count / std::ssize(in)};
    for (std::int64_t place = 0; const std::uint32_t flit : in)
      leave(flit, hop.start + each * place++);
  }

  /// A packet whose tail never left a router has no hop there. It is the next that came in.
  void follow_unfinished(std::uint32_t row, Channel channel, Link& link) {
    if (link.sent == link.packets.size()) return;
    const Graph& graph = *recorder_.network_.graph;
    const bool forks = recorder_.copies_[row] > 1;
    for (auto other = links_.lower_bound({row, 0});
         other != links_.end() && other->first.first == row; ++other) {
      if (graph.target(Channel{other->first.second}) != graph.source(channel)) continue;
      Link& in = other->second;
      if (forks) in.gone = link.sent;
      while (link.sent < link.packets.size() && in.gone < in.packets.size()) {
        pass_on(in.packets[in.gone++], link.packets[link.sent++]);
      }
    }
  }

  const MessageRecorder& recorder_;
  const std::vector<Flit>& flits_;
  std::vector<std::int64_t> stays_;
  /// By row and channel.
  std::map<std::pair<std::uint32_t, std::uint32_t>, Link> links_;
  /// In place of `Link::gone` for a multicast: by row, input and output.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::int64_t>, std::size_t> copied_;
};

MessageRecorder::MessageRecorder(const NetworkSetup& network, const LatencyModel& model,
                                 std::int64_t most_flits, std::int64_t most_hops)
    : network_(network), model_(model), most_flits_(most_flits), most_hops_(most_hops) {
  // Pages cost only once they are filled, whereas a vector that grows fills each twice.
  flits_.reserve(static_cast<std::size_t>(most_flits));
  hops_.reserve(static_cast<std::size_t>(most_hops) + 1);
}

void MessageRecorder::taken(const Message& message) {
  if (has_enough()) return;
  rows_[message.id] = static_cast<std::uint32_t>(messages_.size());
  messages_.push_back({.message = message, .delivered = kNever});
  copies_.push_back(message.group == nullptr ? 1 : message.group->size());
  drop_if_full();
}

bool MessageRecorder::crossed(std::uint32_t /*thread*/, const Crossing& crossing) {
  if (std::ssize(flits_) == most_flits_) drop_flits();
  if (!keeps_flits_) return false;
  if (const auto row = row_of(crossing.message)) flits_.push_back({*row, crossing});
  return true;
}

void MessageRecorder::forwarded(std::uint32_t /*thread*/, const PacketHop& hop) {
  if (!keeps_hops_) return;
  const auto row = row_of(hop.message.id);
  if (!row) return;
  hops_.push_back({*row, hop.at, hop.from, hop.to, hop.ready, hop.start, hop.end});
  drop_if_full();
}

void MessageRecorder::delivered(const Delivery& delivery) {
  const auto row = row_of(delivery.message.id);
  if (!row) return;
  messages_[*row] =
      record_of(delivery, model_.latency(delivery.message.size, delivery.hops, delivery.path));
}

std::optional<std::uint32_t> MessageRecorder::row_of(std::uint64_t message) const {
  const auto found = rows_.find(message);
  return found == rows_.end() ? std::nullopt : std::optional(found->second);
}

void MessageRecorder::drop_flits() {
  keeps_flits_ = false;
  flits_ = std::vector<Flit>();
}

void MessageRecorder::drop_if_full() {
  if (std::ssize(hops_) + std::ssize(messages_) <= most_hops_) return;
  drop_flits();
  keeps_hops_ = false;
  hops_ = std::vector<Hop>();
}

std::optional<Tick> MessageRecorder::at_rest() const {
  if (!keeps_flits_) return std::nullopt;
  Tick last;
  for (const auto& [row, crossing] : flits_) {
    last = std::max(last, crossing.arrival + (crossing.end - crossing.start));
  }
  for (const Hop& hop : hops_) last = std::max(last, hop.end);
  return last;
}

void MessageRecorder::write(Columns& run) const {
  if (!keeps_hops_) {
    for (const char* key : {"messages", "hops", "flits"}) run.set_json(key, "null");
    return;
  }
  using Record = MessageRecord;
  Columns messages;
  // A script's numbers cannot hold every id.
  messages.add("id", messages_,
               [](const Record& of) { return fmt::format("\"{}\"", of.message.id); });
  messages.add("source", messages_, [](const Record& of) { return of.message.source.index; });
  messages.add("destination", messages_,
               [](const Record& of) { return of.message.destination.index; });
  messages.add("copies", copies_);
  messages.add("size", messages_, [](const Record& of) { return of.message.size.count; });
  messages.add("hops", messages_, &Record::hops);
  messages.add("created", messages_, [](const Record& of) { return of.message.created.count; });
  messages.add("startup", messages_,
               [](const Record& of) { return span(of.message.created, of.message.ready); });
  messages.add("latency", messages_,
               [](const Record& of) { return span(of.message.created, of.delivered); });
  messages.add("model", messages_, [](const Record& of) { return of.model.count; });
  messages.add("source_wait", messages_, [](const Record& of) { return of.source_wait.count; });
  messages.add("blocked", messages_, [](const Record& of) { return of.blocked.count; });
  messages.add("stalled", messages_, [](const Record& of) { return of.stalled.count; });
  run.set_json("messages", messages.json());

  Columns hops;
  hops.add("message", hops_, &Hop::row);
  hops.add("at", hops_, [](const Hop& hop) { return hop.at.index; });
  hops.add("from", hops_, [](const Hop& hop) { return number(hop.from); });
  hops.add("to", hops_, [](const Hop& hop) { return number(hop.to); });
  hops.add("start", hops_, [](const Hop& hop) { return hop.start.count; });
  hops.add("waited", hops_, [](const Hop& hop) { return span(hop.ready, hop.start); });
  hops.add("held", hops_, [](const Hop& hop) { return span(hop.start, hop.end); });
  run.set_json("hops", hops.json());

  Columns flits;
  flits.add("message", flits_, &Flit::row);
  flits.add("channel", flits_, [](const Flit& of) { return of.crossing.channel.index; });
  flits.add("vc", flits_, [](const Flit& of) { return of.crossing.vc; });
  flits.add("head", flits_, [](const Flit& of) { return of.crossing.head ? 1 : 0; });
  flits.add("start", flits_, [](const Flit& of) { return of.crossing.start.count; });
  flits.add("held", flits_,
            [](const Flit& of) { return span(of.crossing.start, of.crossing.end); });
  flits.add("flight", flits_,
            [](const Flit& of) { return span(of.crossing.start, of.crossing.arrival); });
  flits.add("stay", keeps_flits_ ? Stays(*this).by_flit() : std::vector<std::int64_t>());
  run.set_json("flits", keeps_flits_ ? flits.json() : "null");
}

LoadRecorder::LoadRecorder(const NetworkSetup& network, Tick first_interval,
                           std::int64_t most_intervals)
    : network_(network),
      every_(first_interval),
      most_(static_cast<std::size_t>(most_intervals / 2 * 2)),
      shown_(network.graph->channels()) {
  for (Channel channel; channel.index < shown_.size(); ++channel.index) {
    const auto [input, output] = network.router->buffers(network, channel);
    capacities_.push_back((input + output) / network.vcs);
  }
}

void LoadRecorder::sampled(const Sample& sample) {
  const Tick length = sample.time - start_;
  if (length <= Tick{0}) return;
  std::vector<float>& busy = links_.emplace_back(shown_.size());
  for (Channel channel; channel.index < shown_.size(); ++channel.index) {
    const Tick tw = network_.timing.links[network_.graph->link_class(channel)].tw;
    // Words count as they start, so the end of a long flit belongs to the next interval.
    const Tick time =
        std::min(tw * sample.network.carried(channel).count - shown_[channel.index], length);
    shown_[channel.index] += time;
    busy[channel.index] = static_cast<float>(time.count) / static_cast<float>(length.count);
  }
  std::vector<float>& full = buffers_.emplace_back(shown_.size());
  std::vector<Buffers::Held> held;
  sample.network.read_buffers([&](const Buffers& buffers) { buffers.list_held(held); });
  for (const auto [channel, vc, flits] : held) {
    const std::int64_t slots = capacities_[channel.index];
    if (slots == 0) continue;
    const float share = static_cast<float>(std::min(flits, slots)) / static_cast<float>(slots);
    full[channel.index] = std::max(full[channel.index], share);
  }
  start_ = sample.time;
  if (links_.size() < most_ || sample.last) return;
  join_pairs(links_);
  join_pairs(buffers_);
  every_ = every_ * 2;
}

std::string LoadRecorder::json() const {
  Columns loads;
  loads.set("every", every_.count);
  loads.add("links", percentages(links_));
  loads.add("buffers", percentages(buffers_));
  return loads.json();
}

}  // namespace flitsim
