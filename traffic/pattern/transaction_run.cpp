#include <algorithm>
#include <deque>

#include "traffic/origin.h"
#include "traffic/outbox.h"
#include "traffic/pattern/transactions.h"

namespace flitsim {

/// A request has an even number and its reply the next. A message's tag is its kind.
class Transactions::Run final : public TrafficRun {
 public:
  Run(const Transactions& rules, const Requests& requests, const WorkloadSetup& setup)
      : rules_(rules),
        requests_(requests),
        timing_(setup.timing),
        origin_(setup, requests.seed),
        service_(setup.clock.ticks(rules.service_)),
        batches_left_(rules.batches_),
        sources_(requests.graph.nodes()) {
    if (is_finite()) {
      start_batch();
      return;
    }
    for (Node node; requests.arrivals != nullptr && node.index < sources_.size(); ++node.index) {
      if (!requests.pattern.sends(node)) continue;
      Random random = gaps(node);
      sources_[node.index].left = kEndless;
      wait(node, requests.arrivals->first(random));
    }
  }

  void start(WorkloadHost& host) override { host_ = &host; }
  bool closed_loop() const override { return true; }
  bool finished() const override { return is_finite() && open_ == 0 && unsent_ == 0; }
  Node originator(const Message& message) const override {
    return origin_.number(message) % 2 == 1 ? message.destination : message.source;
  }
  Tick reaction_time() const override { return is_finite() ? Tick{0} : service_ + origin_.ts(); }

  Tick next_ready(Node node) const override {
    return std::min(next_request(node), sources_[node.index].replies.next_ready());
  }

  /// Replies go first, or a busy node would starve those that wait for it.
  Message take(Node node) override {
    Source& source = sources_[node.index];
    catch_up(source);
    source.idle_since = kNever;
    const bool replies = source.replies.next_ready() <= std::max(next_request(node), now_);
    if (is_finite() && source.left > 0 && (!replies || rules_.counts_replies_)) {
      --source.left;
      --unsent_;
    }
    return replies ? take_reply(node) : take_request(node);
  }

  void sent(const Message& message, Tick now) override {
    sources_[message.source.index].idle_since = now_ = now;
  }

  void delivered(const Message& message, Tick now) override {
    const Tick due = checked_sum(now, service_);
    if (in_service_.empty() || in_service_.back().due != due) host_->set_alarm(due);
    in_service_.push_back({due, message});
  }

  void alarm(Tick now) override {
    now_ = now;
    for (; !in_service_.empty() && in_service_.front().due <= now; in_service_.pop_front()) {
      act_on(in_service_.front().message);
    }
  }

 private:
  static constexpr std::uint32_t kEndless = ~std::uint32_t{0};

  struct Source {
    /// Of its next request.
    Tick ready = kNever;
    /// How long it has stood at its limit, by which all its later requests are put back.
    Tick stalled;
    Tick idle_since;
    ArrivalClock clock;
    std::uint64_t made = 0;
    std::int64_t open = 0;
    std::uint32_t left = 0;
    Outbox replies;
  };
  struct Served {
    Tick due;
    Message message;
  };

  bool is_finite() const { return requests_.count > 0; }
  std::uint64_t next_number(Node node) const {
    return 2 * (sources_[node.index].made * sources_.size() + node.index);
  }
  Random gaps(Node node) const { return origin_.random(next_number(node), Purpose::gap); }
  Tick tw(Node node) const { return word_time(node, requests_.graph, timing_); }

  Tick next_request(Node node) const {
    const Source& source = sources_[node.index];
    return source.left > 0 && source.open < rules_.outstanding_ ? source.ready : kNever;
  }

  void wait(Node node, double gap) {
    Source& source = sources_[node.index];
    source.ready = origin_.ready_after(gap, source.clock, tw(node));
    if (source.ready != kNever) source.ready += source.stalled;
  }

  std::uint32_t draw_kind(std::uint64_t number) const {
    double point = origin_.random(number, Purpose::data).unit();
    std::uint32_t kind = 0;
    for (; kind + 1 < rules_.kinds_.size() && point >= rules_.kinds_[kind].share; ++kind) {
      point -= rules_.kinds_[kind].share;
    }
    return kind;
  }

  Message make(const Outgoing& outgoing, Node source, const Leg& leg) const {
    const Words size = leg.sizes.draw(origin_.random(outgoing.number, Purpose::size));
    Message message =
        origin_.message(outgoing.number, source, outgoing.destination, size, outgoing.ready);
    message.tag = outgoing.tag;
    message.traffic_class = leg.traffic_class;
    return message;
  }

  /// A batch's requests are created one in each flit time.
  Message take_request(Node node) {
    Source& source = sources_[node.index];
    const std::uint64_t number = next_number(node);
    const Outgoing request{.ready = source.ready,
                           .number = number,
                           .destination = requests_.pattern.destination(
                               node, origin_.random(number, Purpose::destination)),
                           .tag = draw_kind(number)};
    ++source.made;
    ++source.open;
    ++open_;
    if (is_finite()) {
      source.ready += tw(node) * rules_.flit_.count;
    } else {
      Random random = gaps(node);
      wait(node, requests_.arrivals->gap(random));
    }
    return make(request, node, rules_.kinds_[request.tag].request);
  }

  Message take_reply(Node node) {
    const Outgoing reply = sources_[node.index].replies.take();
    const Kind& kind = rules_.kinds_[reply.tag];
    return make(reply, node, kind.reply.value_or(kind.request));
  }

  void act_on(const Message& message) {
    const std::uint64_t number = origin_.number(message);
    if (number % 2 == 1) {
      close(message.destination);
    } else if (!rules_.kinds_[message.tag].reply) {
      close(message.source);
    } else {
      sources_[message.destination.index].replies.add(
          {.ready = now_ + origin_.ts(),
           .number = number + 1,
           .destination = message.source,
           .tag = static_cast<std::uint32_t>(message.tag)});
      host_->poke(message.destination);
    }
  }

  /// A node that has stood idle at its limit has created nothing meanwhile.
  void catch_up(Source& source) const {
    const Tick earliest = now_ + origin_.ts();
    if (source.open < rules_.outstanding_ || source.idle_since >= now_ ||
        source.ready >= earliest) {
      return;
    }
    source.stalled += earliest - source.ready;
    source.ready = earliest;
  }

  void close(Node node) {
    Source& source = sources_[node.index];
    catch_up(source);
    --open_;
    if (source.open-- == rules_.outstanding_) host_->poke(node);
    if (finished() && batches_left_ > 0) start_batch();
  }

  void start_batch() {
    --batches_left_;
    for (Node node; node.index < sources_.size(); ++node.index) {
      if (!requests_.pattern.sends(node)) continue;
      unsent_ += sources_[node.index].left = requests_.count;
      sources_[node.index].ready = now_ + origin_.ts();
      if (host_ != nullptr) host_->poke(node);
    }
  }

  const Transactions& rules_;
  Requests requests_;
  Timing timing_;
  Origin origin_;
  Tick service_;
  std::int64_t batches_left_;
  std::vector<Source> sources_;
  std::deque<Served> in_service_;
  WorkloadHost* host_ = nullptr;
  Tick now_;
  std::uint64_t open_ = 0;
  std::uint64_t unsent_ = 0;
};

std::unique_ptr<TrafficRun> Transactions::start(const Requests& requests,
                                                const WorkloadSetup& setup) const {
  return std::make_unique<Run>(*this, requests, setup);
}

}  // namespace flitsim
