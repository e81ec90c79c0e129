#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/setting.h"
#include "core/topology/topology.h"

namespace flitsim {

/// The vertices and edges of a user's file, whatever its format, on their way to a topology.
class GraphDraft {
 public:
  /// What an edge may say of itself. Null for what it does not.
  struct EdgeTraits {
    const Value& th;
    const Value& tw;
    const Value& bandwidth;
    const Value& link_class;
    /// Edges that name the same medium share it.
    const Value& medium;
  };
  using Attributes = std::map<std::string, std::string>;

  /// `directed`, if set, overrides what the file says.
  GraphDraft(const std::filesystem::path& file, std::optional<bool> directed,
             const Setting& setting);

  const Place& place() const { return place_; }

  /// Adds the vertex if it is new. A `kind` of switch or router makes it a switch.
  std::uint32_t vertex(std::string name, std::string_view kind = {});
  void edge(std::uint32_t from, std::uint32_t to, bool directed, const EdgeTraits& traits);
  /// The same for formats in which any attributes may appear.
  void described_vertex(const std::string& name, const Attributes& attributes);
  void described_edge(std::uint32_t from, std::uint32_t to, bool directed,
                      const Attributes& attributes, int line);

  /// Makes switches of the vertices that a name, or a pattern such as "sw*", matches.
  void mark_switches(const Value& pattern);
  /// Nodes are numbered before switches, each in the natural order of their names.
  std::unique_ptr<Topology> finish() &&;

 private:
  std::uint32_t class_of(const EdgeTraits& traits);
  void leave_notes(const std::vector<std::string>& names, std::uint32_t nodes) const;

  const Setting& setting_;
  Place place_;
  std::string file_name_;
  std::optional<bool> directed_;
  std::vector<std::string> names_;
  std::vector<bool> is_switch_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<ChannelSpec> channels_;
  std::vector<LinkClass> classes_;
  std::map<std::tuple<std::string, std::string, std::string, std::string>, std::uint32_t>
      class_numbers_;
  std::unordered_map<std::string, Medium> media_;
  /// The ends of the two-way edges, as written.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> two_way_;
  std::set<std::string> ignored_;
  std::size_t self_links_ = 0;
};

void read_dot(const std::filesystem::path& file, GraphDraft& draft);
void read_graphml(const std::filesystem::path& file, GraphDraft& draft);

enum class GraphFormat : std::uint8_t { csv, dot, graphml };
/// By the file's extension. Throws an InputError at `place` if that is unknown.
GraphFormat graph_format(const std::filesystem::path& file, const Place& place);

}  // namespace flitsim
