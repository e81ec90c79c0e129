#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/config/scenario.h"
#include "sim/experiment/result.h"
#include "sim/output/output_file.h"
#include "sim/probes/probe.h"

namespace flitsim {

/// A run as a timeline in the Trace Event format, which Perfetto opens. Each router is a process
/// and each channel a thread, on which a slice is an unbroken run of one packet's flits. A cycle is
/// shown as a microsecond.
class TraceFile final : public Probe {
 public:
  /// Some 300 MB, which a browser can still load. Later events are dropped.
  static constexpr std::int64_t kMostEvents = 2'000'000;

  /// For `OutputFile`.
  static constexpr std::string_view kOpening = R"({"displayTimeUnit":"ns","traceEvents":\[*)";

  /// The file and the scenario outlive it.
  TraceFile(OutputFile& file, const Scenario& scenario);

  Events events() const override { return {.measured = true, .crossed = true, .in_order = true}; }
  bool crossed(std::uint32_t thread, const Crossing& crossing) override;
  bool crossed_together(std::uint32_t thread, std::span<const Crossing> crossings) override;
  void measured(const MessageRecord& record) override;
  /// Adds the counters of the run's probes and ends the timeline, which leaves the file ready to
  /// commit.
  void finish(std::span<const ProbeResult> probes);
  bool truncated() const { return truncated_; }

 private:
  struct Train {
    std::uint64_t message = 0;
    Tick start;
    Tick end;
    /// 0 if the channel has had none.
    std::int64_t flits = 0;
    int vc = 0;
    /// Of the router that the channel leaves.
    std::uint32_t process = 0;
  };

  bool has_room();
  void add(const Crossing& crossing);
  void name_track(Channel channel);
  void write(Channel channel);
  void write_counter(std::string_view name, std::optional<Vertex> router, Tick time, double value);
  /// Its members are the parts, one after another.
  template <class... Parts>
  void write_event(const Parts&... parts);
  void flush();
  /// Names the vertex's process on first use, and returns its id.
  std::uint32_t process(Vertex vertex);
  /// Apart from the ids of processes, which share their range.
  std::uint32_t track(Channel channel) const;

  const Scenario& scenario_;
  OutputFile& file_;
  /// By channel: its last train, which may still grow.
  std::vector<Train> trains_;
  /// The first `pending_` characters are still to be written.
  std::vector<char> text_;
  std::size_t pending_ = 0;
  /// By vertex.
  std::vector<bool> named_;
  bool named_network_ = false;
  std::int64_t events_ = 0;
  bool truncated_ = false;
};

}  // namespace flitsim
