#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/topology/graph_file.h"
#include "core/topology/link_timing.h"
#include "core/topology/reach.h"

namespace flitsim {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, canonical_name(word)) != words.end();
}

/// A column of numbers that has passed through pandas or a spreadsheet may read 3.0 for 3.
std::string plain_name(std::string name) {
  const std::size_t point = name.find_first_not_of("0123456789");
  if (point > 0 && point < name.size() && name.substr(point) == ".0") name.resize(point);
  return name;
}

}  // namespace

GraphDraft::GraphDraft(const std::filesystem::path& file, std::optional<bool> directed,
                       const Setting& setting)
    : setting_(setting),
      place_{std::make_shared<const std::string>(file.string())},
      file_name_(file.filename().string()),
      directed_(directed) {}

std::uint32_t GraphDraft::vertex(std::string name, std::string_view kind) {
  const auto [entry, added] = numbers_.try_emplace(plain_name(std::move(name)), names_.size());
  if (added) {
    if (names_.size() == 2 * std::size_t{kMostNodes}) {
      throw InputError(
          place_,
          fmt::format("the graph is past the limit of {} nodes and as many switches", kMostNodes));
    }
    names_.push_back(entry->first);
    is_switch_.push_back(false);
  }
  if (is_one_of(kind, {"switch", "router"})) is_switch_[entry->second] = true;
  return entry->second;
}

void GraphDraft::described_vertex(const std::string& name, const Attributes& attributes) {
  const std::uint32_t number = vertex(name);
  for (const auto& [key, text] : attributes) {
    if (is_one_of(key, {"kind", "type", "role"})) {
      vertex(name, text);
    } else if (is_one_of(key, {"switch", "isswitch"})) {
      if (is_one_of(text, {"true", "yes", "1"})) is_switch_[number] = true;
    } else {
      ignored_.insert(key);
    }
  }
}

void GraphDraft::edge(std::uint32_t from, std::uint32_t to, bool directed,
                      const EdgeTraits& traits) {
  if (from == to) {
    ++self_links_;
    return;
  }
  ChannelSpec channel{Vertex{from}, Vertex{to}, class_of(traits)};
  if (!traits.medium.is_null())
    channel.medium = media_.try_emplace(traits.medium.text(), media_.size()).first->second;
  channels_.push_back(channel);
  if (directed_.value_or(directed)) return;
  std::swap(channel.from, channel.to);
  channels_.push_back(channel);
  two_way_.emplace_back(from, to);
}

void GraphDraft::described_edge(std::uint32_t from, std::uint32_t to, bool directed,
                                const Attributes& attributes, int line) {
  Value known = Value::map();
  for (const auto& [key, text] : attributes) {
    if (!is_one_of(key, {"th", "latency", "tw", "bandwidth", "class", "medium"})) {
      ignored_.insert(key);
    } else if (!text.empty()) {
      const std::string where =
          fmt::format("{} of the edge from {} to {}", key, names_[from], names_[to]);
      known.set(is_one_of(key, {"latency"}) ? "th" : key,
                Value::scalar(text, {place_.source, line, where}));
    }
  }
  const Value none;
  const auto get = [&](std::string_view key) -> const Value& {
    const Value* value = known.find(key);
    return value == nullptr ? none : *value;
  };
  edge(from, to, directed, {get("th"), get("tw"), get("bandwidth"), get("class"), get("medium")});
}

std::uint32_t GraphDraft::class_of(const EdgeTraits& traits) {
  const auto [entry, added] = class_numbers_.try_emplace(
      {traits.link_class.text(), traits.th.text(), traits.tw.text(), traits.bandwidth.text()},
      classes_.size());
  if (added) {
    classes_.push_back({traits.link_class.text()});
    time_link_class(classes_.back(), traits.th, traits.tw, traits.bandwidth, setting_);
  }
  return entry->second;
}

void GraphDraft::mark_switches(const Value& pattern) {
  if (const auto exact = numbers_.find(pattern.text()); exact != numbers_.end()) {
    is_switch_[exact->second] = true;
    return;
  }
  bool matched = false;
  for (std::size_t vertex = 0; vertex < names_.size(); ++vertex) {
    if (fnmatch(pattern.text().c_str(), names_[vertex].c_str(), 0) == 0)
      is_switch_[vertex] = matched = true;
  }
  if (matched) return;
  throw InputError(pattern.place(), fmt::format("{} has no vertex '{}'; {}", file_name_,
                                                pattern.show(), suggest(pattern.text(), names_)));
}

std::unique_ptr<Topology> GraphDraft::finish() && {
  const auto nodes =
      static_cast<std::uint32_t>(std::count(is_switch_.begin(), is_switch_.end(), false));
  if (nodes == 0) throw InputError(place_, "the graph has no nodes");
  if (nodes > kMostNodes)
    throw InputError(place_,
                     fmt::format("the graph has {} nodes, but the limit is {}", nodes, kMostNodes));

  std::vector<std::uint32_t> order(names_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [this](std::uint32_t a, std::uint32_t b) {
    if (is_switch_[a] != is_switch_[b]) return !is_switch_[a];
    return strverscmp(names_[a].c_str(), names_[b].c_str()) < 0;
  });
  std::vector<Vertex> renumbered(order.size());
  std::vector<std::string> names;
  bool numbered = true;
  for (const std::uint32_t vertex : order) {
    renumbered[vertex] = Vertex{names.size()};
    numbered = numbered && names_[vertex] == std::to_string(names.size());
    names.push_back(std::move(names_[vertex]));
  }

  // A class that the file does not name comes in two: between a node and a switch, and the rest.
  std::vector<LinkClass> classes;
  std::map<std::pair<std::uint32_t, bool>, std::uint32_t> split;
  for (ChannelSpec& channel : channels_) {
    channel.from = renumbered[channel.from.index];
    channel.to = renumbered[channel.to.index];
    const bool terminal = (channel.from.index < nodes) != (channel.to.index < nodes);
    const auto [entry, added] = split.try_emplace({channel.link_class, terminal}, classes.size());
    if (added) classes.push_back(classes_[channel.link_class]);
    if (classes.back().name.empty()) classes.back().name = terminal ? "terminal" : "local";
    channel.link_class = entry->second;
  }
  // Ports then do not depend on the order of the file's rows.
  std::ranges::stable_sort(channels_, {}, &ChannelSpec::to);

  auto topology = std::make_unique<Topology>(
      Graph(nodes, static_cast<std::uint32_t>(names.size()) - nodes, channels_));
  topology->description = fmt::format("{}-node graph in {}", nodes, file_name_);
  if (!classes.empty()) topology->link_classes = std::move(classes);
  leave_notes(names, nodes);
  if (!numbered) topology->names = std::move(names);
  require_connected(*topology, "the graph is not connected", place_);
  return topology;
}

void GraphDraft::leave_notes(const std::vector<std::string>& names, std::uint32_t nodes) const {
  const auto note = [this](const std::string& text) {
    setting_.findings.notes.push_back(*place_.source + ": " + text);
  };
  std::string ignored;
  for (const std::string& key : ignored_)
    ignored += fmt::format("{}'{}'", ignored.empty() ? "" : ", ", Value::scalar(key).show());
  if (!ignored.empty()) note("ignored the attributes " + ignored);
  if (self_links_ > 0)
    note(fmt::format("ignored the edges from a vertex to itself ({})", self_links_));

  const std::string& last = names[nodes - 1];
  if (last.find_first_not_of("0123456789") == std::string::npos &&
      last != std::to_string(nodes - 1)) {
    note(fmt::format("the nodes are named {} to {}, and results number them 0 to {}", names[0],
                     last, nodes - 1));
  }
  auto ends = two_way_;
  std::ranges::sort(ends);
  const auto mirrored = [&](auto edge) {
    return std::ranges::binary_search(ends, std::pair(edge.second, edge.first));
  };
  if (!ends.empty() && std::ranges::all_of(ends, mirrored)) {
    note(
        "every edge is listed in both directions, which makes two parallel links; set 'directed: "
        "true' if one is meant");
  }
}

}  // namespace flitsim
