#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

#include "sim/probes/probe.h"

namespace flitsim {

/// A row for each flit on each link. Past its limit it has no rows, and stops slowing the run.
class FlitTable final : public Probe {
 public:
  static constexpr std::string_view kName = "flits";
  static constexpr std::string_view kColumns = "message,from,to,vc,head,tail,start,end,arrival";
  static constexpr std::int64_t kUsualLimit = 100'000;

  FlitTable(const ProbeSetup& setup, std::int64_t limit)
      : graph_(*setup.network.graph), clock_(setup.clock), limit_(limit), seen_(setup.threads) {}

  Events events() const override { return {.crossed = true}; }
  bool crossed(std::uint32_t thread, const Crossing& flit) override;
  Field fields() const override { return Field::object({{"complete", count_ <= limit_}}); }
  void write_rows(const RowWriter& write) const override;

 private:
  const Graph& graph_;
  Clock clock_;
  std::int64_t limit_;
  std::atomic<std::int64_t> count_ = 0;
  /// By thread.
  std::vector<std::vector<Crossing>> seen_;
};

}  // namespace flitsim
