#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/config/number.h"
#include "core/memory.h"
#include "core/read.h"
#include "core/setting.h"
#include "core/topology/living.h"
#include "core/topology/topology.h"
#include "traffic/node_list.h"
#include "traffic/replay/replay.h"
#include "traffic/table.h"

namespace flitsim {
namespace {

constexpr Option kList{"list", Option::Type::list, Option::kOptional,
                       "the messages, each {src, dst, size, at, after, id}; dst may be several "
                       "nodes, or all; ids count from 0 unless given"};
constexpr std::size_t kAtColumn = 3;
constexpr std::size_t kAfterColumn = 4;
constexpr std::size_t kIdColumn = 5;
/// While they are sorted: each record twice, its place, and what `in_playing_order` notes of it.
constexpr double kBytesPerRow = (2 * sizeof(Record)) + sizeof(Place) + 56;

std::vector<CsvColumn> columns() {
  return endpoint_columns(
      {{"at",
        false,
        {"time", "created", "timestamp", "start", "start_time", "send_time", "cycle"},
        Measure::time},
       {"after", false, {"depends_on", "dependencies", "deps"}},
       {.name = "id", .required = false, .common_word = true}});
}

bool earlier(Duration a, Duration b) {
  return static_cast<__int128_t>(a.numerator) * b.denominator <
         static_cast<__int128_t>(b.numerator) * a.denominator;
}

/// Turns the ids that `after` names into positions in the table.
class Ids {
 public:
  Ids() = default;
  /// `open` gives the table from its start. The ids are kept only if some row refers to one.
  explicit Ids(const std::function<Table()>& open) {
    bool referred_to = false;
    std::uint64_t rows = 0;
    for (Table table = open(); table.next(); ++rows) {
      const Value& id = table[kIdColumn];
      if (rows == 0 && id.is_null()) return;
      given_ = true;
      are_positions_ = are_positions_ && key_of(id) == std::to_string(rows);
      referred_to = referred_to || !table[kAfterColumn].is_null();
    }
    if (are_positions_ || !referred_to) return;
    require_memory(kBytesPerId * static_cast<double>(rows), "the ids of these messages");
    for (Table table = open(); table.next();) {
      const Value& id = table[kIdColumn];
      if (id.is_null()) id.reject("an id, as the first message has one");
      if (!positions_.try_emplace(key_of(id), positions_.size()).second) {
        throw InputError(id.place(), fmt::format("two messages have the id '{}'", id.show()));
      }
    }
  }

  bool given() const { return given_; }
  bool are_positions() const { return are_positions_; }

  /// A list of ids, or one cell with any of the usual separators between them.
  void read(const Value& value, std::vector<std::uint64_t>& positions) const {
    constexpr std::string_view kSeparators = " \t\r\n,;|[]";
    for (const Value& item : read_list(value)) {
      const std::string& text = read_text(item);
      for (std::size_t end = 0;;) {
        const std::size_t begin = text.find_first_not_of(kSeparators, end);
        if (begin == std::string::npos) break;
        end = text.find_first_of(kSeparators, begin);
        positions.push_back(
            position_of(Value::scalar(text.substr(begin, end - begin), item.place())));
      }
    }
  }

 private:
  static constexpr double kBytesPerId = 80;

  /// pandas writes 3.0 for 3 in a column that has gaps.
  static std::string key_of(const Value& id) {
    const std::optional<Number> number = parse_number(id);
    const bool whole = number && number->unit.empty() && number->amount.denominator == 1;
    return whole ? std::to_string(number->amount.numerator) : id.text();
  }

  std::uint64_t position_of(const Value& id) const {
    if (are_positions_) return static_cast<std::uint64_t>(read_integer(id, 0));
    const auto found = positions_.find(key_of(id));
    if (found == positions_.end()) id.reject("the id of a message");
    return found->second;
  }

  bool given_ = false;
  bool are_positions_ = true;
  std::unordered_map<std::string, std::uint64_t> positions_;
};

/// Reads a message's `dst`, and keeps each set of several destinations that it meets.
class Destinations {
 public:
  explicit Destinations(const Topology& topology) : topology_(topology) {}

  /// Once every row has been read, this changes nothing, and any thread may call it.
  void read(const Value& value, Record& record) const {
    record.group = nullptr;
    const Value several = as_several(value);
    if (several.is_null()) {
      record.destination = read_living_node(value, topology_);
      return;
    }
    if (!doubted_ && (value.is_list() || value.show().find('[') != std::string::npos) &&
        resembles_coordinates(several)) {
      doubted_ = several.show();
    }
    std::vector<Node> nodes = read_node_list(several, topology_);
    std::ranges::sort(nodes);
    // The source has the message already.
    if (nodes.size() > 1) std::erase(nodes, record.source);
    record.destination = nodes.front();
    if (nodes.size() == 1) return;
    const auto known = groups_.find(nodes);
    record.group = &*(known != groups_.end() ? known : groups_.insert(std::move(nodes)).first);
  }

  /// The first list that was read as nodes, though it may have been meant as coordinates.
  const std::optional<std::string>& doubted() const { return doubted_; }

 private:
  /// As a list or a range of nodes. Null if it names one node.
  Value as_several(const Value& value) const {
    if (!value.is_scalar()) return are_coordinates(value) ? Value() : value;
    const std::string& text = value.text();
    const bool is_all = text == "all";
    const auto commas = static_cast<std::size_t>(std::ranges::count(text, ','));
    const bool is_bracketed = text.starts_with('[') && text.ends_with(']');
    // Without brackets, "1,200" is more likely a mistaken node than two.
    const bool is_split = commas == 0 ? text.find_first_of(" ;|") != std::string::npos
                                      : is_bracketed && commas + 1 != topology_.shape.size();
    if ((!is_all && !is_split) || topology_.names.find(text)) return {};
    Value list = Value::list({}, value.place());
    const auto add = [&](std::string name) {
      list.items().push_back(Value::scalar(std::move(name), value.place()));
    };
    if (is_all) {
      const Living living(topology_);
      // In binary, which a graph file cannot give another meaning.
      for (std::uint32_t i = 0; i < living.count(); ++i)
        add(fmt::format("{:#b}", living.at(i).index));
      return list;
    }
    // Commas stand alone, so that several nodes' coordinates are not taken for nodes.
    std::string_view rest = text;
    if (is_bracketed) rest = rest.substr(1, rest.size() - 2);
    const std::string_view separators = commas == 0 ? " ;|" : ",";
    for (std::size_t begin = rest.find_first_not_of(" ,;|"); begin != std::string_view::npos;) {
      const std::size_t end = rest.find_first_of(separators, begin);
      add(std::string(rest.substr(begin, end - begin)));
      begin = rest.find_first_not_of(" ,;|", end);
    }
    return list;
  }

  /// Whether each item is a number, and at most `past` beyond the last node of its dimension.
  bool fits_grid(const Value& list, std::int64_t past) const {
    const std::vector<std::uint32_t>& shape = topology_.shape;
    for (std::size_t axis = 0; const Value& item : list.items()) {
      const std::int64_t size = shape[std::min(axis++, shape.size() - 1)];
      const std::optional<Number> number = item.is_scalar() ? parse_number(item) : std::nullopt;
      if (!number || number->amount.numerator >= size + past) return false;
    }
    return true;
  }

  /// A list that is one past the grid's edge could be either, and is refused.
  bool are_coordinates(const Value& value) const {
    if (!value.is_list() || value.items().empty() ||
        value.items().size() != topology_.shape.size() || !fits_grid(value, 1)) {
      return false;
    }
    if (fits_grid(value, 0) || value.items().size() == 1) return true;
    throw InputError(value.place(),
                     fmt::format("as coordinates, {} is outside the {}; they count from 0. For "
                                 "several nodes, write them with only spaces between, as in 3 4",
                                 value.show(), topology_.description));
  }

  /// Like coordinates with one too many or too few, or with one far outside the grid.
  bool resembles_coordinates(const Value& list) const {
    if (!list.is_list() || list.items().size() < 2 || topology_.shape.size() < 2) return false;
    return list.items().size() == topology_.shape.size() ? list.items().front().is_scalar()
                                                         : fits_grid(list, 0);
  }

  const Topology& topology_;
  mutable std::set<std::vector<Node>> groups_;
  mutable std::optional<std::string> doubted_;
};

/// A table's rows as they stand.
class Rows final : public RecordStream {
 public:
  /// The times are noted in `times`, if given.
  Rows(Table table, const Ids& ids, const Destinations& destinations, const Topology& topology,
       const Framing& framing, TimeBase* times = nullptr)
      : table_(std::move(table)),
        ids_(ids),
        destinations_(destinations),
        topology_(topology),
        framing_(framing),
        times_(times) {}

  const Table& table() const { return table_; }

  const Record* next() override {
    if (!table_.next()) return nullptr;
    const Value& size = table_[kSizeColumn];
    const Value& at = table_[kAtColumn];
    record_.id = rows_++;
    record_.source = read_living_node(table_[kSourceColumn], topology_);
    destinations_.read(table_[kDestinationColumn], record_);
    record_.size = size.is_null() ? Words{1} : read_words(size, framing_);
    record_.at = at.is_null() ? Duration{} : read_time(at, times_ != nullptr ? *times_ : unheard_);
    record_.after.clear();
    if (!table_[kAfterColumn].is_null()) ids_.read(table_[kAfterColumn], record_.after);
    if (!ids_.given() && !table_[kIdColumn].is_null()) {
      table_[kIdColumn].reject("no id, as the first message has none");
    }
    return &record_;
  }

 private:
  Table table_;
  const Ids& ids_;
  const Destinations& destinations_;
  const Topology& topology_;
  Framing framing_;
  TimeBase* times_;
  TimeBase unheard_;
  std::uint64_t rows_ = 0;
  Record record_;
};

/// Every message that still has something to wait for waits for another such, so following them
/// from any one leads into a cycle.
[[noreturn]] void reject_cycle(const std::vector<Record>& records, const std::vector<Place>& places,
                               const std::vector<std::size_t>& awaited) {
  constexpr int kMostShown = 8;
  const auto stuck = [&](std::uint64_t id) { return awaited[id] > 0; };
  const auto follow = [&](std::uint64_t id) {
    return *std::ranges::find_if(records[id].after, stuck);
  };
  std::uint64_t first = 0;
  while (!stuck(first)) ++first;
  for (std::vector<bool> seen(records.size()); !seen[first]; first = follow(first)) {
    seen[first] = true;
  }
  std::string chain = fmt::format("message {} waits for {}", first, follow(first));
  std::uint64_t at = follow(first);
  for (int shown = 0; at != first && shown < kMostShown; ++shown) {
    at = follow(at);
    chain += fmt::format(", which waits for {}", at);
  }
  throw InputError(places[first], fmt::format("'after' makes a dependency cycle: {}{}", chain,
                                              at == first ? "" : ", and so on"));
}

/// Orders the records by time, each behind those that it waits for. One whose time is before
/// theirs is given theirs, which changes nothing: it waits for their delivery anyway.
std::vector<Record> in_playing_order(std::vector<Record> records,
                                     const std::vector<Place>& places) {
  std::vector<std::size_t> awaited(records.size());
  std::vector<std::vector<std::uint64_t>> dependants(records.size());
  std::vector<std::uint64_t> order;
  for (const Record& record : records) {
    for (const std::uint64_t id : record.after) {
      if (id >= records.size()) {
        throw InputError(places[record.id],
                         fmt::format("message {} waits for message {}, but the ids are 0 to {}",
                                     record.id, id, records.size() - 1));
      }
      dependants[id].push_back(record.id);
    }
    awaited[record.id] = record.after.size();
    if (record.after.empty()) order.push_back(record.id);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    const std::uint64_t id = order[done];
    for (const std::uint64_t dependant : dependants[id]) {
      records[dependant].at = std::max(records[dependant].at, records[id].at, earlier);
      if (--awaited[dependant] == 0) order.push_back(dependant);
    }
  }
  if (order.size() < records.size()) reject_cycle(records, places, awaited);
  std::stable_sort(order.begin(), order.end(), [&](std::uint64_t a, std::uint64_t b) {
    return earlier(records[a].at, records[b].at);
  });
  std::vector<Record> ordered;
  ordered.reserve(order.size());
  for (const std::uint64_t id : order) ordered.push_back(std::move(records[id]));
  return ordered;
}

class Messages final : public Replay {
 public:
  Messages(Options& options, const Context& context)
      : Replay(context.topology.graph.nodes()),
        topology_(context.topology),
        framing_(context.setting.framing),
        destinations_(context.topology) {
    TimeBase& times = context.setting.times;
    Table table(options, kList, columns(), context.setting);
    file_ = table.file();
    ids_ = Ids([&] {
      return file_.empty() ? Table(options, kList, columns(), context.setting)
                           : Table(file_, columns());
    });
    Rows rows(std::move(table), ids_, destinations_, topology_, framing_, &times);
    if (!ids_.are_positions()) {
      context.setting.findings.notes.emplace_back(
          "results number the messages by position, from 0, and not by their 'id'");
    }
    if (file_.empty()) {
      hold_all(rows, options[kList].items().size());
    } else if (!can_stream(rows)) {
      const std::size_t lines = require_memory_for_lines(
          file_, kBytesPerRow, "this list, which must be sorted by 'at' to be streamed,");
      Rows again(Table(file_, columns()), ids_, destinations_, topology_, framing_, &times);
      hold_all(again, lines);
    }
    if (const std::optional<std::string>& list = destinations_.doubted()) {
      context.setting.findings.notes.push_back(fmt::format(
          "dst {} is not the coordinates of a node, so it is read as several nodes", *list));
    }
    if (listed_ == 0) throw InputError(options.place(), "there are no messages; give some");
  }

  std::uint64_t listed() const override { return listed_; }

 protected:
  std::unique_ptr<RecordStream> open() const override {
    return std::make_unique<Rows>(Table(file_, columns()), ids_, destinations_, topology_,
                                  framing_);
  }

 private:
  bool can_stream(Rows& rows) {
    Duration last;
    while (const Record* record = rows.next()) {
      const auto is_ahead = [&](std::uint64_t id) { return id >= record->id; };
      if (earlier(record->at, last) || std::ranges::any_of(record->after, is_ahead)) return false;
      last = record->at;
      ++listed_;
      survey(*record);
    }
    return true;
  }

  void hold_all(Rows& rows, std::size_t expected) {
    std::vector<Record> records;
    std::vector<Place> places;
    records.reserve(expected);
    places.reserve(expected);
    while (const Record* record = rows.next()) {
      records.push_back(*record);
      places.push_back(rows.table().place());
    }
    listed_ = records.size();
    restart_survey();
    const std::vector<Record> ordered = in_playing_order(std::move(records), places);
    for (const Record& record : ordered) survey(record);
  }

  const Topology& topology_;
  Framing framing_;
  Destinations destinations_;
  Ids ids_;
  std::filesystem::path file_;
  std::uint64_t listed_ = 0;
};

}  // namespace

void register_messages(Registry& registry) {
  registry.add<Traffic>(
      {"messages", "listed messages, with times and dependencies", {kList, kTableFile}},
      make_traffic<Messages>);
}

}  // namespace flitsim
