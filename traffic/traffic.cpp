// Builds the config's traffic, and runs a list of entries together.

#include "traffic/traffic.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/setting.h"
#include "traffic/replay/replay.h"

namespace flitsim {
namespace {

/// A node sends the messages of all entries in the order in which they become ready. The first
/// list of messages keeps its positions as ids, and the ids of the other entries come after them.
class MixedRun final : public TrafficRun {
 public:
  MixedRun(const std::vector<std::unique_ptr<Traffic>>& entries, WorkloadSetup setup) {
    setup.parts = static_cast<std::uint32_t>(entries.size());
    for (setup.part = 0; setup.part < setup.parts; ++setup.part) {
      runs_.push_back(entries[setup.part]->start(setup));
      if (entries[setup.part]->finite()) finite_.push_back(runs_.back().get());
      const auto* replay = dynamic_cast<const Replay*>(entries[setup.part].get());
      if (replay != nullptr && listed_ == 0) {
        listed_ = replay->listed();
        list_part_ = setup.part;
      }
    }
  }

  void start(WorkloadHost& host) override {
    for (const auto& run : runs_) run->start(host);
  }

  Tick next_ready(Node node) const override { return earliest(node).next_ready(node); }
  Message take(Node node) override { return outward(earliest(node).take(node)); }
  Tick next_ready_in(Node node, std::uint32_t part) const override {
    return runs_[part]->next_ready(node);
  }
  Message take_from(Node node, std::uint32_t part) override {
    return outward(runs_[part]->take(node));
  }

  bool closed_loop() const override {
    return std::ranges::any_of(runs_, [](const auto& run) { return run->closed_loop(); });
  }
  void sent(const Message& message, Tick now) override {
    runs_[message.part]->sent(inward(message), now);
  }
  void delivered(const Message& message, Tick now) override {
    runs_[message.part]->delivered(inward(message), now);
  }
  /// An entry ignores the alarms that it did not set.
  void alarm(Tick now) override {
    for (const auto& run : runs_) run->alarm(now);
  }

  bool finished() const override {
    return !finite_.empty() && std::ranges::all_of(finite_, &TrafficRun::finished);
  }
  void explain_stall() const override {
    for (const TrafficRun* run : finite_) {
      if (!run->finished()) run->explain_stall();
    }
  }
  std::vector<ScheduleRun*> schedules() override {
    std::vector<ScheduleRun*> all;
    for (const auto& run : runs_) std::ranges::copy(run->schedules(), std::back_inserter(all));
    return all;
  }

 private:
  bool is_listed(const Message& message) const { return listed_ > 0 && message.part == list_part_; }
  /// From the id that its entry gave a message to the run's, and back.
  Message outward(Message message) const {
    message.id = is_listed(message) ? message.id / runs_.size() : message.id + listed_;
    return message;
  }
  Message inward(Message message) const {
    message.id =
        is_listed(message) ? (message.id * runs_.size()) + list_part_ : message.id - listed_;
    return message;
  }

  TrafficRun& earliest(Node node) const {
    return **std::ranges::min_element(runs_, {},
                                      [node](const auto& run) { return run->next_ready(node); });
  }

  std::vector<std::unique_ptr<TrafficRun>> runs_;
  std::vector<const TrafficRun*> finite_;
  std::uint64_t listed_ = 0;
  std::uint32_t list_part_ = 0;
};

class Mixed final : public Traffic {
 public:
  explicit Mixed(std::vector<std::unique_ptr<Traffic>> entries) : entries_(std::move(entries)) {}

  std::unique_ptr<TrafficRun> start(const WorkloadSetup& setup) const override {
    return std::make_unique<MixedRun>(entries_, setup);
  }

  /// Open-ended entries are then the background of the finite ones.
  bool finite() const override {
    return std::ranges::any_of(entries_, [](const auto& entry) { return entry->finite(); });
  }
  bool has_multicast() const override {
    return std::ranges::any_of(entries_, [](const auto& entry) { return entry->has_multicast(); });
  }
  std::uint64_t extra_memory() const override {
    std::uint64_t total = 0;
    for (const auto& entry : entries_) total += entry->extra_memory();
    return total;
  }
  std::uint32_t classes() const override {
    std::uint32_t most = 1;
    for (const auto& entry : entries_) most = std::max(most, entry->classes());
    return most;
  }
  Words largest_message() const override {
    Words largest;
    for (const auto& entry : entries_) largest = std::max(largest, entry->largest_message());
    return largest;
  }
  double load(Node node) const override {
    double total = 0;
    for (const auto& entry : entries_) total += entry->load(node);
    return total;
  }
  void senders_to(Node destination, const Visitor& visit) const override {
    for (const auto& entry : entries_) entry->senders_to(destination, visit);
  }

 private:
  std::vector<std::unique_ptr<Traffic>> entries_;
};

std::unique_ptr<Traffic> build_entry(const Value& spec, const Traffic::Context& context,
                                     Value& used) {
  auto built = context.setting.registry.build<Traffic>(spec, context);
  used = std::move(built.used);
  return std::move(built.product);
}

}  // namespace

std::unique_ptr<Traffic> build_traffic(const Value& spec, const Traffic::Context& context,
                                       Value& used) {
  if (!spec.is_list()) return build_entry(spec, context, used);
  if (spec.items().empty()) spec.reject("at least one kind of traffic");
  std::vector<std::unique_ptr<Traffic>> entries;
  std::vector<Value> all_used;
  for (const Value& item : spec.items()) {
    entries.push_back(build_entry(item, context, all_used.emplace_back()));
  }
  used = Value::list(std::move(all_used), spec.place());
  if (entries.size() == 1) return std::move(entries.front());
  return std::make_unique<Mixed>(std::move(entries));
}

}  // namespace flitsim
