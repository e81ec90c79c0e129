// A router in which every VC has a crossbar input of its own, and the oldest message goes first.

#include <algorithm>
#include <utility>

#include "core/read.h"
#include "switching/routers/input_buffered.h"

namespace flitsim {
namespace {

using namespace engine;

constexpr Option kDelay{"delay", Option::Type::time, "0", "the time to pass a router"};

class OldestFirst final : public InputBufferedRouter<OldestFirst> {
 public:
  OldestFirst(const PartitionSetup<General>& given, Shared& /*shared*/)
      : InputBufferedRouter(given) {
    add_lanes();
  }

  void wake(VcId id) { woken_.push_back(id); }

  void step() {
    std::erase_if(woken_, [&](VcId id) { return vc(id).front == kNone; });
    std::ranges::sort(woken_, {},
                      [&](VcId id) { return std::pair(front_message(id).created, id); });
    woken_.erase(std::unique(woken_.begin(), woken_.end()), woken_.end());
    for (const VcId id : woken_) {
      allocate_vc(id);
      if (can_forward(id)) forward(id);
    }
    woken_.clear();
  }

 private:
  std::vector<VcId> woken_;
};

class OldestFirstType final : public RouterType {
 public:
  explicit OldestFirstType(Duration delay) : given_(delay) {}

  void complete(const NetworkSetup& network, const Clock& clock, const Place& place,
                Findings& findings) override {
    RouterType::complete(network, clock, place, findings);
    delay_ = clock.ticks(given_, place);
  }
  Tick latency(const NetworkSetup& network) const override {
    return network.timing.switch_latency + delay_;
  }
  std::unique_ptr<Network> make(const NetworkSetup& network, Workload& workload,
                                Observer& observer) const override {
    return make_engine<OldestFirst>(network, workload, observer);
  }

 private:
  Duration given_;
  Tick delay_;
};

}  // namespace

void register_oldest_first(Registry& registry) {
  registry.add<RouterType>(
      {"oldest_first", "no input conflicts, and each output serves the oldest message", {kDelay}},
      [](Options& options, const Setting& setting) -> std::unique_ptr<RouterType> {
        return std::make_unique<OldestFirstType>(read_time(options[kDelay], setting.times));
      });
}

}  // namespace flitsim
