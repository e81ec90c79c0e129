#include <algorithm>

#include "sim/probes/probe.h"

namespace flitsim {
namespace {

/// The latency of each class of traffic.
class ClassLatency final : public Probe {
 public:
  explicit ClassLatency(const ProbeSetup& setup)
      : clock_(setup.clock), classes_(std::max<std::size_t>(1, setup.network.classes.size())) {}

  Events events() const override { return {.measured = true}; }

  void measured(const MessageRecord& record) override {
    Totals& totals = classes_.at(record.message.traffic_class);
    ++totals.messages;
    totals.latency += clock_.units(record.latency());
    totals.model += clock_.units(record.model);
    totals.longest = std::max(totals.longest, record.latency());
  }

  Field fields() const override {
    Field all = Field::object();
    for (std::size_t index = 0; index < classes_.size(); ++index) {
      const Totals& totals = classes_[index];
      const auto count = static_cast<double>(totals.messages);
      const auto if_any = [&](Field value) {
        return totals.messages == 0 ? Field() : std::move(value);
      };
      all.set(std::to_string(index),
              Field::object({{"messages", totals.messages},
                             {"model", if_any(totals.model / std::max(1.0, count))},
                             {"mean", if_any(totals.latency / std::max(1.0, count))},
                             {"max", if_any(Field::time(totals.longest, clock_))}}));
    }
    return all;
  }

 private:
  /// Measured messages come in one order on any number of threads, so the sums do not vary.
  struct Totals {
    std::int64_t messages = 0;
    double latency = 0;
    double model = 0;
    Tick longest;
  };

  Clock clock_;
  std::vector<Totals> classes_;
};

}  // namespace

void register_class_latency(Registry& registry) {
  registry.add<ProbeType>({"classes", "the latency of each class of traffic"},
                          [](Options&, const Setting&) { return probe_type<ClassLatency>(); });
}

}  // namespace flitsim
