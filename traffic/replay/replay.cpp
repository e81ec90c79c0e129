#include "traffic/replay/replay.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "traffic/origin.h"
#include "traffic/outbox.h"

namespace flitsim {
namespace {

/// Plays the records that one group of nodes sends or receives. Each group reads all of them.
class alignas(64) Player {
 public:
  Player(std::unique_ptr<RecordStream> records, bool has_dependencies, const WorkloadSetup& setup,
         std::vector<Outbox>& outboxes, WorkloadHost& host, std::uint32_t group)
      : records_(std::move(records)),
        has_dependencies_(has_dependencies),
        clock_(setup.clock),
        origin_(setup),
        outboxes_(outboxes),
        host_(host),
        group_(group) {
    read();
    enter_due(Tick{0});
  }

  bool finished() const { return upcoming_ == nullptr && undelivered_ == 0; }
  Tick last_delivery() const { return last_delivery_; }

  void delivered(const Message& message, Tick now) {
    --undelivered_;
    last_delivery_ = now;
    if (message.group != nullptr) {
      const auto multicast = multicasts_.find(origin_.number(message));
      if (--multicast->second.copies_due > 0) return;
      multicasts_.erase(multicast);
    }
    if (!has_dependencies_) return;
    const auto entry = dependants_.extract(origin_.number(message));
    if (entry.empty()) return;
    for (const std::uint64_t id : entry.mapped()) {
      const auto found = held_.find(id);
      Held& held = found->second;
      if (--held.awaited > 0) continue;
      if (held.due) create(held.source, held.message, now);
      held_.erase(found);
    }
  }

  /// Null unless the undelivered record has several destinations.
  const std::vector<Node>* group_of(std::uint64_t id) const {
    const auto found = multicasts_.find(id);
    return found == multicasts_.end() ? nullptr : found->second.group;
  }

  void alarm(Tick now) {
    if (now == due_) enter_due(now);
  }

 private:
  struct Held {
    std::uint64_t awaited = 0;
    /// Whether its own time has come. Until then only `awaited` is known.
    bool due = false;
    Node source;
    Outgoing message;
  };

  struct Multicast {
    const std::vector<Node>* group = nullptr;
    std::size_t copies_due = 0;
  };

  bool has(Node node) const { return host_.group_of(node) == group_; }

  void read() {
    do {
      upcoming_ = records_->next();
    } while (upcoming_ != nullptr && !has(upcoming_->source) && !has(upcoming_->destination));
    due_ = upcoming_ == nullptr ? kNever : clock_.ticks(upcoming_->at);
  }

  void enter_due(Tick now) {
    for (; due_ <= now; read()) enter(*upcoming_, now);
    if (due_ != kNever) host_.set_alarm_in(group_, due_);
  }

  void enter(const Record& record, Tick now) {
    if (has(record.destination)) expect(record);
    if (!has(record.source)) return;
    const Outgoing message{
        .number = record.id, .size = record.size, .destination = record.destination};
    link(record);
    if (const auto held = held_.find(record.id); held != held_.end()) {
      held->second = {held->second.awaited, true, record.source, message};
    } else {
      create(record.source, message, now);
    }
  }

  void link(const Record& record) {
    for (const std::uint64_t id : record.after) {
      const auto awaited = dependants_.find(id);
      if (awaited == dependants_.end()) continue;
      awaited->second.push_back(record.id);
      ++held_[record.id].awaited;
    }
  }

  void expect(const Record& record) {
    undelivered_ += record.group == nullptr ? 1 : record.group->size();
    if (record.group != nullptr) multicasts_[record.id] = {record.group, record.group->size()};
    if (!has_dependencies_) return;
    for (const std::uint64_t id : record.before) ++held_[id].awaited;
    dependants_.emplace(record.id, record.before);
  }

  void create(Node source, Outgoing message, Tick now) {
    message.ready = checked_sum(now, origin_.ts());
    if (outboxes_[source.index].add(message)) host_.poke(source);
  }

  std::unique_ptr<RecordStream> records_;
  bool has_dependencies_;
  Clock clock_;
  Origin origin_;
  std::vector<Outbox>& outboxes_;
  WorkloadHost& host_;
  std::uint32_t group_;
  const Record* upcoming_ = nullptr;
  Tick due_;
  /// Of the messages for this group.
  std::uint64_t undelivered_ = 0;
  Tick last_delivery_;
  /// Who waits for each undelivered message. An earlier record that is not here was delivered.
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> dependants_;
  std::unordered_map<std::uint64_t, Held> held_;
  /// A run that has any keeps all its nodes in one group.
  std::unordered_map<std::uint64_t, Multicast> multicasts_;
};

}  // namespace

class RecordStore::Reader final : public RecordStream {
 public:
  explicit Reader(const RecordStore& store)
      : next_(store.records_.begin()), end_(store.records_.end()), next_id_(store.ids_.begin()) {}

  const Record* next() override {
    if (next_ == end_) return nullptr;
    const Packed& packed = *next_++;
    record_.id = packed.id;
    record_.source = packed.source;
    record_.destination = packed.destination;
    record_.size = packed.size;
    record_.at = packed.at;
    record_.group = packed.group;
    take_ids(packed.after, record_.after);
    take_ids(packed.before, record_.before);
    return &record_;
  }

 private:
  void take_ids(std::uint32_t count, std::vector<std::uint64_t>& ids) {
    ids.clear();
    while (ids.size() < count) ids.push_back(*next_id_++);
  }

  std::deque<Packed>::const_iterator next_;
  std::deque<Packed>::const_iterator end_;
  std::deque<std::uint64_t>::const_iterator next_id_;
  Record record_;
};

void RecordStore::add(const Record& record) {
  records_.push_back({record.id, record.source, record.destination, record.size, record.at,
                      record.group, static_cast<std::uint32_t>(record.after.size()),
                      static_cast<std::uint32_t>(record.before.size())});
  for (const std::uint64_t id : record.after) ids_.push_back(id);
  for (const std::uint64_t id : record.before) ids_.push_back(id);
}

std::size_t RecordStore::bytes() const {
  return (records_.size() * sizeof(Packed)) + (ids_.size() * sizeof(std::uint64_t));
}

std::unique_ptr<RecordStream> RecordStore::open() const { return std::make_unique<Reader>(*this); }

/// Records only wait for earlier ones, so a replay cannot get stuck.
class Replay::Run final : public TrafficRun {
 public:
  Run(const Replay& replay, WorkloadSetup setup)
      : replay_(replay), setup_(std::move(setup)), origin_(setup_), outboxes_(replay.nodes_) {}

  void start(WorkloadHost& host) override {
    host_ = &host;
    for (std::uint32_t group = 0; group < host.groups(); ++group) {
      players_.push_back(std::make_unique<Player>(replay_.records(), replay_.has_dependencies_,
                                                  setup_, outboxes_, host, group));
    }
  }

  Tick next_ready(Node node) const override { return outboxes_[node.index].next_ready(); }
  Message take(Node node) override {
    const Outgoing next = outboxes_[node.index].take();
    Message message = origin_.message(next.number, node, next.destination, next.size, next.ready);
    if (replay_.has_multicast_) message.group = players_.front()->group_of(next.number);
    return message;
  }

  bool closed_loop() const override { return true; }
  bool is_local() const override { return replay_.is_local_; }
  Tick least_response_time() const override { return origin_.ts(); }
  void delivered(const Message& message, Tick now) override {
    players_[host_->group_of(message.destination)]->delivered(message, now);
  }
  void alarm(Tick now) override { alarm_in(0, now); }
  void alarm_in(std::uint32_t group, Tick now) override { players_[group]->alarm(now); }

  bool finished() const override {
    return !players_.empty() && std::ranges::all_of(players_, &Player::finished);
  }
  Tick completion() const override {
    Tick last;
    for (const auto& player : players_) last = std::max(last, player->last_delivery());
    return last;
  }

 private:
  const Replay& replay_;
  WorkloadSetup setup_;
  Origin origin_;
  std::vector<Outbox> outboxes_;
  WorkloadHost* host_ = nullptr;
  std::vector<std::unique_ptr<Player>> players_;
};

std::unique_ptr<TrafficRun> Replay::start(const WorkloadSetup& setup) const {
  return std::make_unique<Run>(*this, setup);
}

std::unique_ptr<RecordStream> Replay::records() const {
  return kept_ && kept_->bytes() > 0 ? kept_->open() : open();
}

void Replay::survey(const Record& record) {
  if (kept_) kept_->add(record);
  if (kept_ && kept_->bytes() > most_kept_bytes_) kept_.reset();
  largest_ = std::max(largest_, record.size);
  const std::size_t copies = record.group == nullptr ? 1 : record.group->size();
  work_ += {static_cast<double>(copies), static_cast<double>(record.size.count)};
  has_dependencies_ = has_dependencies_ || !record.after.empty() || !record.before.empty();
  has_multicast_ = has_multicast_ || record.group != nullptr;
  is_local_ = is_local_ && !has_multicast_ && waits_at_home(record);
}

/// Whether all that the record waits for is known to arrive at its own source.
bool Replay::waits_at_home(const Record& record) {
  constexpr std::uint64_t kMostRemembered = 1U << 18U;
  const auto arrives_here = [&](std::uint64_t id) {
    const std::size_t place = id % kMostRemembered;
    return place < recent_.size() && recent_[place] == std::pair(id, record.source);
  };
  if (!std::ranges::all_of(record.after, arrives_here)) return false;
  const auto promised = awaiting_.extract(record.id);
  if (!promised.empty() && promised.mapped() != record.source) return false;

  const std::size_t place = record.id % kMostRemembered;
  if (place >= recent_.size()) recent_.resize(place + 1);
  recent_[place] = {record.id, record.destination};
  return awaiting_.size() < kMostRemembered &&
         std::ranges::all_of(
             record.before,
             [&](std::uint64_t id) {
               return awaiting_.try_emplace(id, record.destination).first->second ==
                      record.destination;
             });
}

void Replay::list_pairs(const PairVisitor& visit) const {
  const auto stream = records();
  while (const Record* record = stream->next()) {
    const auto words = static_cast<double>(record->size.count);
    if (record->group == nullptr) {
      visit(record->source, record->destination, words);
      continue;
    }
    for (const Node member : *record->group) visit(record->source, member, words);
  }
}

}  // namespace flitsim
