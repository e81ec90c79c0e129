#include "traffic/ideal_network.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "core/clock.h"

namespace flitsim {

class IdealNetwork::Run final : public WorkloadHost {
 public:
  Run(IdealNetwork& network, Workload& workload, std::uint32_t nodes, bool one_port)
      : network_(network), workload_(workload), one_port_(one_port), ports_(nodes) {}

  void poke(Node node) override {
    Injector& port = ports_[node.index];
    const Tick time = std::max({workload_.next_ready(node), port.free, now_});
    if (time >= port.wake) return;
    port.wake = time;
    events_.push({time, Kind::wake, node});
  }
  void set_alarm(Tick time) override { events_.push({time, Kind::alarm}); }

  void until(Tick limit) {
    workload_.start(*this);
    for (Node node; node.index < ports_.size(); ++node.index) poke(node);
    while (!events_.empty() && events_.top().time < limit) {
      const Event event = events_.top();
      events_.pop();
      now_ = event.time;
      handle(event);
    }
  }

 private:
  /// In the order that `Workload` promises within a tick.
  enum class Kind : std::uint8_t { sent, delivered, alarm, wake };

  struct Event {
    Tick time;
    Kind kind = Kind::wake;
    Node node;
    std::uint64_t id = 0;
    /// A position in `messages_`.
    std::size_t slot = 0;

    bool operator<(const Event& other) const {
      return std::tie(time, kind, id, node) >
             std::tie(other.time, other.kind, other.id, other.node);
    }
  };

  struct Injector {
    Tick free;
    Tick wake = kNever;
  };

  void handle(const Event& event) {
    if (event.kind == Kind::wake) {
      if (ports_[event.node.index].wake == now_) inject(event.node);
    } else if (event.kind == Kind::alarm) {
      if (std::exchange(last_alarm_, now_) != now_) workload_.alarm(now_);
    } else {
      const Message& message = messages_[event.slot];
      event.kind == Kind::sent ? workload_.sent(message, now_) : workload_.delivered(message, now_);
      free_slots_.push_back(event.slot);
    }
  }

  void inject(Node node) {
    Injector& port = ports_[node.index];
    const Message message = workload_.take(node);
    Tick sent;
    if (message.group == nullptr) {
      sent = carry_to(message, message.destination);
    } else {
      for (const Node member : *message.group) sent = std::max(sent, carry_to(message, member));
    }
    post(Kind::sent, sent, message);
    if (one_port_) port.free = checked_sum(now_, sent);
    port.wake = kNever;
    poke(node);
  }

  Tick carry_to(Message message, Node destination) {
    message.destination = destination;
    const Transit transit = network_.carry(message, now_);
    post(Kind::delivered, transit.delivered, message);
    return transit.sent;
  }

  void post(Kind kind, Tick delay, const Message& message) {
    if (free_slots_.empty()) {
      free_slots_.push_back(messages_.size());
      messages_.emplace_back();
    }
    const std::size_t slot = free_slots_.back();
    free_slots_.pop_back();
    messages_[slot] = message;
    events_.push({checked_sum(now_, delay), kind, message.destination, message.id, slot});
  }

  IdealNetwork& network_;
  Workload& workload_;
  bool one_port_;
  Tick now_;
  Tick last_alarm_ = kNever;
  std::vector<Injector> ports_;
  std::priority_queue<Event> events_;
  std::vector<Message> messages_;
  std::vector<std::size_t> free_slots_;
};

void IdealNetwork::run(Workload& workload, std::uint32_t nodes, bool one_port, Tick limit) {
  Run(*this, workload, nodes, one_port).until(limit);
}

}  // namespace flitsim
