#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/model/latency.h"
#include "sim/pictures/columns.h"
#include "sim/probes/probe.h"

// The probes that an animation is drawn from. Times are in ticks.

namespace flitsim {

/// Each message, each packet at each router, and each flit on each link. Past its limit of flits it
/// keeps none of them. Past that of hops it keeps only the first messages, and writes nothing.
class MessageRecorder final : public Probe {
 public:
  MessageRecorder(const NetworkSetup& network, const LatencyModel& model, std::int64_t most_flits,
                  std::int64_t most_hops);

  Events events() const override {
    return {
        .delivered = true, .forwarded = true, .crossed = true, .taken = true, .merged_hops = true};
  }
  bool has_enough() const override { return !keeps_hops_ && is_full(); }
  void taken(const Message& message) override;
  bool crossed(std::uint32_t thread, const Crossing& crossing) override;
  void forwarded(std::uint32_t thread, const PacketHop& hop) override;
  void delivered(const Delivery& delivery) override;

  /// In the order taken. One that has not arrived was `delivered` at `kNever`, and a multicast is
  /// its last copy.
  const std::vector<MessageRecord>& messages() const { return messages_; }
  /// When the last flit to move was across its link, if flits were kept.
  std::optional<Tick> at_rest() const;
  /// Sets `messages`, `hops` and `flits`, each to null if it was not kept.
  void write(Columns& run) const;

 private:
  struct Flit {
    std::uint32_t row = 0;
    Crossing crossing;
  };
  struct Hop {
    std::uint32_t row = 0;
    Vertex at;
    std::optional<Channel> from;
    std::optional<Channel> to;
    Tick ready;
    Tick start;
    Tick end;
  };
  class Stays;

  /// Empty for a message past the limit, and for a protocol's control message.
  std::optional<std::uint32_t> row_of(std::uint64_t message) const;
  bool is_full() const { return std::ssize(messages_) >= most_hops_; }
  void drop_flits();
  void drop_if_full();

  const NetworkSetup& network_;
  const LatencyModel& model_;
  std::int64_t most_flits_;
  std::int64_t most_hops_;
  bool keeps_flits_ = true;
  bool keeps_hops_ = true;

  std::vector<MessageRecord> messages_;
  /// By row: how many destinations it has.
  std::vector<std::size_t> copies_;
  std::unordered_map<std::uint64_t, std::uint32_t> rows_;
  std::vector<Hop> hops_;
  std::vector<Flit> flits_;
};

/// For each channel and interval: how busy the link was, and how full its fullest VC. When there
/// are too many intervals, each pair becomes one.
class LoadRecorder final : public Probe {
 public:
  LoadRecorder(const NetworkSetup& network, Tick first_interval, std::int64_t most_intervals);

  Events events() const override { return {.sampled = true}; }
  Tick next_sample() const override { return start_ + every_; }
  void sampled(const Sample& sample) override;

  /// By channel, in flits per VC.
  const std::vector<std::int64_t>& capacities() const { return capacities_; }
  /// `links` and `buffers` are in percent, by interval and then by channel.
  std::string json() const;

 private:
  const NetworkSetup& network_;
  Tick start_;
  Tick every_;
  /// Even.
  std::size_t most_;
  std::vector<std::int64_t> capacities_;
  /// By channel: the time on the link that earlier intervals account for.
  std::vector<Tick> shown_;
  /// By interval, and then by channel.
  std::vector<std::vector<float>> links_;
  std::vector<std::vector<float>> buffers_;
};

}  // namespace flitsim
