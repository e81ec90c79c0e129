#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/config/csv.h"
#include "core/read.h"
#include "core/setting.h"
#include "routing/adapters/shrinking_header.h"
#include "routing/adapters/switch_limits.h"
#include "routing/tables/computed_table.h"
#include "routing/tables/route_file.h"

namespace flitsim {
namespace {

constexpr Option kPathFile{"file", Option::Type::file, Option::kOptional,
                           "CSV with src,dst,path and optionally vc; computed if left out"};
constexpr Option kPortWords{"port_words", Option::Type::size, "0",
                            "the words of the header that each router on the way strips"};
constexpr std::int64_t kMostPortWords = 1024;

struct PathColumn {
  enum : std::uint8_t { src, dst, path, vc };
};

/// The cell's words. Spaces within brackets, as in "(2, 1)", separate nothing.
std::vector<Value> words_of(const Value& cell) {
  std::vector<Value> words;
  std::string word;
  bool bracketed = false;
  for (const char letter : cell.text() + " ") {
    bracketed = letter == '(' || letter == '[' || (bracketed && letter != ')' && letter != ']');
    if (bracketed || std::string_view(" \t\r\n").find(letter) == std::string_view::npos) {
      word += letter;
    } else if (!word.empty()) {
      words.push_back(Value::scalar(std::exchange(word, {}), cell.place()));
    }
  }
  if (!word.empty()) cell.reject("a closing bracket");
  return words;
}

/// A user's paths. A packet's state is the position of its next hop among those of all paths.
class SourceRoutes final : public Routing {
 public:
  SourceRoutes(const std::filesystem::path& file, const Context& context)
      : topology_(context.topology), file_(file.string()) {
    CsvReader csv(file, {{"src", true, {"source"}},
                         {"dst", true, {"destination", "dest"}},
                         {"path", true, {"route"}},
                         {"vc", false}});
    const LinkFinder links(topology_);
    while (csv.next()) add_path(csv, links);
    csv.note_ignored_columns(context.setting.findings.notes);
    std::ranges::stable_sort(paths_, {}, &Path::ends);
  }

  void route(const Header& header, Candidates& out) const override {
    const RouteState hop = header.state & ~kDetour;
    if (hop == kNoPath) {
      throw InputError(fmt::format("{} has no row for src {} and dst {}", file_,
                                   describe(header.at, topology_),
                                   describe(header.destination, topology_)));
    }
    for (std::size_t at = first_link_[hop - 1]; at < first_link_[hop]; ++at) out.add(links_[at]);
  }

  std::uint64_t starts(Node source, Node destination) const override {
    return std::max<std::size_t>(1, paths_between(source, destination).size());
  }
  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    const std::span<const Path> paths = paths_between(source, destination);
    if (paths.empty()) return kNoPath;
    return paths[which].first_hop;
  }
  bool knows_links() const override { return true; }
  int vc_classes() const override { return classes_; }

 private:
  static constexpr RouteState kNoPath = 0;

  struct Path {
    std::array<Node, 2> ends;
    RouteState first_hop;
  };

  std::span<const Path> paths_between(Node source, Node destination) const {
    return std::ranges::equal_range(paths_, std::array{source, destination}, {}, &Path::ends);
  }

  void add_path(const CsvReader& csv, const LinkFinder& links) {
    const Node source = read_node(csv[PathColumn::src], topology_);
    const Node destination = read_node(csv[PathColumn::dst], topology_);
    std::vector<Vertex> path;
    for (const Value& word : words_of(csv[PathColumn::path]))
      path.push_back(read_vertex(word, topology_));
    if (path.empty() || path.front() != source || path.back() != destination) {
      csv[PathColumn::path].reject(
          fmt::format("a path from {} to {}, both included, separated by spaces",
                      describe(source, topology_), describe(destination, topology_)));
    }
    const std::size_t hops = path.size() - 1;
    if (hops == 0) return;
    std::vector<Value> vcs = words_of(csv[PathColumn::vc]);
    if (vcs.empty()) vcs.emplace_back();
    if (vcs.size() != 1 && vcs.size() != hops) {
      csv[PathColumn::vc].reject(
          fmt::format("one VC class, or one for each of the path's {} links", hops));
    }

    paths_.push_back({{source, destination}, first_link_.size()});
    for (std::size_t hop = 0; hop < hops; ++hop) {
      const std::uint8_t vc_class = read_vc_class(vcs[hop % vcs.size()]);
      if (vc_class != kAnyVc) classes_ = std::max(classes_, vc_class + 1);
      const std::vector<Port> ports =
          links.ports(path[hop], path[hop + 1], csv[PathColumn::path].place());
      if (ports.empty()) {
        throw InputError(
            csv[PathColumn::path].place(),
            fmt::format("the link from {} to {} has failed", describe(path[hop], topology_),
                        describe(path[hop + 1], topology_)));
      }
      const RouteState next = hop + 1 == hops ? 0 : (first_link_.size() + 1) | kDetour;
      for (const Port port : ports) {
        links_.push_back({.port = port, .vc_class = vc_class, .state = next});
      }
      first_link_.push_back(links_.size());
    }
  }

  const Topology& topology_;
  std::string file_;
  std::vector<Path> paths_;
  /// Hop h, counted from 1, may take the links from `first_link_[h - 1]` to `first_link_[h]`.
  std::vector<std::size_t> first_link_ = {0};
  std::vector<Candidate> links_;
  int classes_ = 1;
};

std::unique_ptr<Routing> read_routes(Options& options, const Routing::Context& context) {
  // The table's choices do not depend on congestion, so they are as if made at the source.
  if (!options.has(kPathFile)) return compute_table(context, {.vcs = context.vcs}, options.place());
  return std::make_unique<SourceRoutes>(context.setting.file(options, kPathFile), context);
}

std::unique_ptr<Routing> make_source(Options& options, const Routing::Context& context) {
  const Words words = read_words(options[kPortWords], context.setting.framing, Words{0});
  if (words == Words{0}) return read_routes(options, context);
  if (words.count > kMostPortWords) {
    options[kPortWords].reject(fmt::format("at most {} words", kMostPortWords));
  }
  if (has_limited_switches(context.topology)) {
    options[kPortWords].reject(
        "0, on a rectangular crossbar or with switches that are held straight");
  }
  return std::make_unique<ShrinkingHeader>(read_routes(options, context), context.topology.graph,
                                           words);
}

}  // namespace

Words ShrinkingHeader::words_into(Header header) const {
  Candidates candidates;
  Words words;
  for (; !header.arrived(); words += port_words_) {
    candidates.clear();
    route(header, candidates);
    const Candidate& hop = candidates.all().front();
    header = {graph_.neighbor(header.at, hop.port), header.destination, hop.state};
  }
  return words;
}

void register_source(Registry& registry) {
  registry.add<Routing>({"source",
                         "the source fixes the whole path, on any graph",
                         {kPathFile, kPortWords},
                         {"source_routing"}},
                        make_source);
}

}  // namespace flitsim
