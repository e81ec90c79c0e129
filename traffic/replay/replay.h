#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "traffic/pair_traffic.h"

namespace flitsim {

/// A message of a list or a trace. It is created at `at`, or when the last message that it waits
/// for is delivered if that is later.
struct Record {
  std::uint64_t id = 0;
  Node source;
  Node destination;
  Words size{1};
  Duration at;
  /// Earlier records that this one waits for.
  std::vector<std::uint64_t> after;
  /// Later records that wait for this one.
  std::vector<std::uint64_t> before;
  /// As `Message::group`. It lives as long as the traffic, and `destination` is its first.
  const std::vector<Node>* group = nullptr;
};

/// Records in order of time.
class RecordStream {
 public:
  virtual ~RecordStream() = default;
  /// Valid until the next call. Null at the end.
  virtual const Record* next() = 0;
};

/// Records in memory, packed.
class RecordStore {
 public:
  void add(const Record& record);
  std::size_t bytes() const;
  /// The store outlives the stream.
  std::unique_ptr<RecordStream> open() const;

 private:
  class Reader;
  struct Packed {
    std::uint64_t id = 0;
    Node source;
    Node destination;
    Words size;
    Duration at;
    const std::vector<Node>* group = nullptr;
    /// How many of `ids_` are its own, of each kind.
    std::uint32_t after = 0;
    std::uint32_t before = 0;
  };

  std::deque<Packed> records_;
  std::deque<std::uint64_t> ids_;
};

/// Traffic that plays a stream of records. A short stream is kept from the checking pass. A long
/// one is read again, and a run then holds only the messages whose time has come and that have not
/// been delivered.
class Replay : public PairTraffic {
 public:
  explicit Replay(std::uint32_t nodes) : nodes_(nodes) {}

  std::unique_ptr<TrafficRun> start(const WorkloadSetup& setup) const final;
  bool finite() const final { return true; }
  Words largest_message() const final { return largest_; }
  bool has_multicast() const final { return has_multicast_; }
  Work work() const final { return work_; }

 protected:
  /// Called only if the records were not kept.
  virtual std::unique_ptr<RecordStream> open() const = 0;
  /// The checking pass shows every record to this, in the order of the stream.
  void survey(const Record& record);
  /// Before the records are shown again, in an order that `open` cannot give. All are then kept.
  void restart_survey() {
    work_ = {};
    kept_.emplace();
    most_kept_bytes_ = std::numeric_limits<std::size_t>::max();
  }
  void list_pairs(const PairVisitor& visit) const final;

 private:
  class Run;

  std::unique_ptr<RecordStream> records() const;
  bool waits_at_home(const Record& record);

  std::uint32_t nodes_;
  std::optional<RecordStore> kept_ = RecordStore();
  std::size_t most_kept_bytes_ = std::size_t{16} << 20U;
  Words largest_{1};
  Work work_;
  bool has_dependencies_ = false;
  bool has_multicast_ = false;
  /// Whether every record waits only for messages to its own source.
  bool is_local_ = true;
  /// For the survey: the ids and destinations of recent records, and for each record that is still
  /// to come the destination of those that it waits for.
  std::vector<std::pair<std::uint64_t, Node>> recent_;
  std::unordered_map<std::uint64_t, Node> awaiting_;
};

}  // namespace flitsim
