#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "core/config/csv.h"
#include "core/memory.h"
#include "core/read.h"
#include "core/setting.h"
#include "routing/tables/computed_table.h"
#include "routing/tables/route_file.h"
#include "routing/tables/tabulate.h"

namespace flitsim {
namespace {

constexpr Option kFile{"file", Option::Type::file, Option::kOptional,
                       "CSV with node,dst,next and optionally from and vc; computed if left out"};

struct Column {
  enum : std::uint8_t { node, dst, next, from, vc, state, next_state, escape, weight };
};

/// A user's table. A packet's state holds its `state` label and, above that, the vertex that it
/// came from, plus one.
class FileTable final : public Routing {
 public:
  FileTable(const std::filesystem::path& file, const Context& context)
      : topology_(context.topology), file_(file.string()) {
    CsvReader csv(file, {{"node", true, {"router"}},
                         {"dst", true, {"destination", "dest"}},
                         {"next", true, {"next_hop"}},
                         {"from", false},
                         {"vc", false},
                         {"state", false},
                         {"next_state", false},
                         {"escape", false},
                         {"weight", false}});
    // Sorting takes a second copy.
    rows_.reserve(require_memory_for_lines(file, 2 * sizeof(Row), "this routing table"));
    const LinkFinder links(topology_);
    std::size_t over_failed_links = 0;
    while (csv.next()) over_failed_links += add_row(csv, links) ? 0 : 1;
    std::vector<std::string>& notes = context.setting.findings.notes;
    csv.note_ignored_columns(notes);
    if (over_failed_links > 0) {
      notes.push_back(fmt::format("{}: ignoring the rows over failed links ({} in all)", file_,
                                  over_failed_links));
    }
    index_rows();
  }

  /// The most specific rows win: `dst` counts first, then `from`, then `state`.
  void route(const Header& header, Candidates& out) const override {
    const auto rows = std::span(rows_).subspan(
        first_row_[header.at.index], first_row_[header.at.index + 1] - first_row_[header.at.index]);
    const auto came_from = static_cast<std::uint32_t>((header.state & ~kDetour) >> kLabelBits);
    const Vertex from = came_from == 0 ? header.at : Vertex{came_from - 1};
    const auto label = static_cast<std::uint32_t>(header.state & kMostTableStates);
    for (unsigned wild = 0; wild < forms_.size(); ++wild) {
      if (!forms_[wild]) continue;
      const Key key{header.at.index, (wild & 4U) != 0 ? kAny : header.destination.index,
                    (wild & 2U) != 0 ? kAny : from.index, (wild & 1U) != 0 ? kAny : label};
      const auto matches = std::ranges::equal_range(rows, key, {}, &Row::key);
      for (const Row& row : matches) out.add(candidate_of(row, header));
      if (!matches.empty()) return;
    }
    throw InputError(fmt::format("{} has no row for node {} and dst {}{}{}", file_,
                                 describe(header.at, topology_),
                                 describe(header.destination, topology_),
                                 uses_from_ ? " from " + describe(from, topology_) : "",
                                 label != 0 ? fmt::format(" in state {}", label) : ""));
  }

  Choice choice() const override { return weighted_ ? Choice::oblivious : Choice::adaptive; }
  bool knows_links() const override { return true; }
  bool has_escape() const override { return has_escape_; }
  int vc_classes() const override { return classes_; }

 private:
  static constexpr std::uint32_t kAny = std::numeric_limits<std::uint32_t>::max();
  static constexpr unsigned kLabelBits = std::bit_width(kMostTableStates);

  /// Node, dst, from and state.
  using Key = std::array<std::uint32_t, 4>;
  struct Row {
    Key key;
    Candidate hop;
  };

  /// False if every link that the row could mean has failed.
  bool add_row(const CsvReader& csv, const LinkFinder& links) {
    const Vertex at = read_vertex(csv[Column::node], topology_);
    const Vertex next = read_vertex(csv[Column::next], topology_);
    Key key{at.index, kAny, kAny, kAny};
    if (!is_wildcard(csv[Column::dst])) key[1] = read_node(csv[Column::dst], topology_).index;
    // A full matrix has its diagonal too.
    if (next == at && key[1] == at.index) return true;
    if (!is_wildcard(csv[Column::from])) {
      const Vertex from = read_vertex(csv[Column::from], topology_);
      if (from != at) links.ports(from, at, csv[Column::from].place());
      key[2] = from.index;
      uses_from_ = true;
    }
    if (!is_wildcard(csv[Column::state])) key[3] = read_label(csv[Column::state]);

    Candidate hop{.vc_class = read_vc_class(csv[Column::vc])};
    if (hop.vc_class != kAnyVc) classes_ = std::max(classes_, hop.vc_class + 1);
    if (!csv[Column::next_state].is_null()) hop.state = read_label(csv[Column::next_state]);
    if (!csv[Column::escape].is_null()) hop.escape = read_flag(csv[Column::escape]);
    has_escape_ |= hop.escape;
    if (!csv[Column::weight].is_null()) {
      hop.weight = static_cast<std::uint16_t>(
          read_integer(csv[Column::weight], 1, std::numeric_limits<std::uint16_t>::max()));
      weighted_ = true;
    }
    if (weighted_ && has_escape_) {
      throw InputError(csv.place(),
                       "a table cannot have both weights, which choose a hop at random, and escape "
                       "rows, which are for a choice by congestion");
    }

    const std::vector<Port> ports = links.ports(at, next, csv[Column::next].place());
    for (const Port port : ports) {
      hop.port = port;
      rows_.push_back({key, hop});
      forms_[(key[1] == kAny ? 4 : 0) + (key[2] == kAny ? 2 : 0) + (key[3] == kAny ? 1 : 0)] = true;
    }
    return !ports.empty();
  }

  static std::uint32_t read_label(const Value& cell) {
    return static_cast<std::uint32_t>(read_integer(cell, 0, kMostTableStates));
  }

  void index_rows() {
    std::ranges::stable_sort(rows_, {}, &Row::key);
    first_row_.resize(std::size_t{topology_.graph.vertices()} + 1);
    for (const Row& row : rows_) ++first_row_[row.key[0] + 1];
    for (std::size_t at = 1; at < first_row_.size(); ++at) first_row_[at] += first_row_[at - 1];
  }

  Candidate candidate_of(const Row& row, const Header& header) const {
    Candidate hop = row.hop;
    if (hop.state != 0 && topology_.graph.neighbor(header.at, hop.port) == header.destination) {
      hop.state |= kDetour;
    }
    if (uses_from_) hop.state |= (RouteState{header.at.index} + 1) << kLabelBits;
    return hop;
  }

  const Topology& topology_;
  std::string file_;
  std::vector<Row> rows_;
  std::vector<std::size_t> first_row_;
  /// Whether any row has just these wildcards: 4 for `dst`, 2 for `from` and 1 for `state`.
  std::array<bool, 8> forms_{};
  bool uses_from_ = false;
  bool weighted_ = false;
  bool has_escape_ = false;
  int classes_ = 1;
};

std::unique_ptr<Routing> make_table(Options& options, const Routing::Context& context) {
  if (!options.has(kFile)) {
    const Spread spread(options[kSpread]);
    return compute_table(context, {.vcs = context.vcs, .spread = spread.kind()}, options.place());
  }
  if (options.has(kSpread)) options[kSpread].reject("no spread beside a file, whose rows decide");
  options.record(kSpread, Value::null());
  return std::make_unique<FileTable>(context.setting.file(options, kFile), context);
}

}  // namespace

void register_table(Registry& registry) {
  registry.add<Routing>({"table",
                         "each router looks up the next hop, on any graph",
                         {kFile, kSpread},
                         {"table_based"}},
                        make_table);
}

}  // namespace flitsim
