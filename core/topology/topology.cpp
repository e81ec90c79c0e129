#include "core/topology/topology.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <numeric>

#include "core/read.h"
#include "core/topology/families/multistage.h"

namespace flitsim {
namespace {

std::string_view trim(std::string_view text, std::string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

std::string coordinates_of(std::uint32_t node, const Topology& topology) {
  std::string text;
  for (const std::uint32_t extent : topology.shape) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", node % extent);
    node /= extent;
  }
  return text;
}

bool is_binary(std::string_view text) { return text.starts_with("0b") || text.starts_with("0B"); }

/// A whole number in binary, or in any form that `read_integer` takes.
std::optional<std::uint64_t> number_in(std::string_view text) {
  const bool binary = is_binary(text);
  if (binary) text.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, binary ? 2 : 10);
  if (error == std::errc{} && end == text.end()) return number;
  if (binary) return std::nullopt;
  try {
    return read_integer(Value::scalar(std::string(text)), 0);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<std::string_view> split_coordinates(const Value& value) {
  std::vector<std::string_view> parts;
  for (const Value& item : value.items()) parts.emplace_back(item.text());
  if (!value.is_scalar()) return parts;
  const std::string_view text = trim(value.text(), "()[] ");
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t comma = std::min(text.find(',', start), text.size());
    parts.push_back(trim(text.substr(start, comma - start), " "));
    start = comma + 1;
  }
  return parts;
}

std::optional<std::uint64_t> position_of(const Value& value, const Topology& topology) {
  if (value.is_scalar() && value.text().find(',') == std::string::npos) {
    return number_in(trim(value.text(), "()[] "));
  }
  std::vector<std::string_view> parts = split_coordinates(value);
  // The only node of a switch may go by the switch's coordinates.
  if (parts.size() > 1 && parts.size() + 1 == topology.shape.size() && topology.shape[0] == 1) {
    parts.insert(parts.begin(), "0");
  }
  if (parts.empty() || parts.size() != topology.shape.size()) return std::nullopt;
  std::uint64_t position = 0;
  for (std::size_t axis = parts.size(); axis-- > 0;) {
    const std::optional<std::uint64_t> coordinate = number_in(parts[axis]);
    if (!coordinate || *coordinate >= topology.shape[axis]) return std::nullopt;
    position = position * topology.shape[axis] + *coordinate;
  }
  return position;
}

/// Whether the nodes' names are numbers, but not their own, as in a file that counts from 1.
bool has_other_numbers(const Topology& topology) {
  const Names& names = topology.names;
  const std::uint32_t last = topology.graph.nodes() - 1;
  return !names.empty() && names[0].find_first_not_of("0123456789") == std::string::npos &&
         names[last] != std::to_string(last);
}

/// With 16 nodes, "0011" is node 3. No node's decimal number is that long, but only some networks
/// are so sure to mean bits that it could not be a padded 11.
std::optional<std::uint64_t> address_in_bits(const Value& value, const Topology& topology) {
  const std::string& text = value.text();
  const std::uint32_t nodes = topology.graph.nodes();
  if (!std::has_single_bit(nodes) || std::ssize(text) != std::countr_zero(nodes) ||
      text.find_first_not_of("01") != std::string::npos) {
    return std::nullopt;
  }
  const std::optional<std::uint64_t> address = number_in("0b" + text);
  const std::optional<std::uint64_t> decimal = number_in(text);
  if (topology.shape.size() == text.size() || topology.view<Multistage>() != nullptr) {
    // A switch's number may be that long.
    return text.starts_with('1') && decimal < topology.graph.vertices() ? std::nullopt : address;
  }
  if (text.starts_with('1') || decimal == address) return std::nullopt;
  value.reject(
      fmt::format("0b{} for the address in binary, or a number without leading zeros", text));
}

std::optional<std::uint64_t> find_vertex(const Value& value, const Topology& topology) {
  std::optional<Vertex> named =
      value.is_scalar() ? topology.names.find(value.text()) : std::nullopt;
  if (named) return named->index;
  if (const auto address = address_in_bits(value, topology)) return address;
  const std::optional<std::uint64_t> number = position_of(value, topology);
  if (!number || !has_other_numbers(topology) || is_binary(value.text())) return number;
  // If a number could be either, a list that counts from 0 would be read half one way and half
  // the other.
  named = topology.names.find(std::to_string(*number));
  return named ? std::optional<std::uint64_t>(named->index) : std::nullopt;
}

Vertex read_below(const Value& value, const Topology& topology, std::uint32_t count,
                  std::string_view what) {
  const std::optional<std::uint64_t> position = find_vertex(value, topology);
  if (position && *position < count) return Vertex{*position};
  if (has_other_numbers(topology)) {
    value.reject(fmt::format("{} of the {} by its name there, such as {} or {}", what,
                             topology.description, topology.names[0], topology.names[count - 1]));
  }

  std::string allowed = fmt::format("{} of the {}: 0 to {}", what, topology.description, count - 1);
  if (topology.shape.size() > 1) {
    allowed += fmt::format(", or coordinates from {} to {}", coordinates_of(0, topology),
                           coordinates_of(topology.graph.nodes() - 1, topology));
  }
  if (!topology.names.empty())
    allowed += fmt::format(", or a name such as '{}'", topology.names[0]);
  value.reject(allowed);
}

}  // namespace

Names::Names(std::vector<std::string> names) : names_(std::move(names)), sorted_(names_.size()) {
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::sort(sorted_, {}, [this](std::uint32_t at) { return std::string_view(names_[at]); });
}

std::optional<Vertex> Names::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(
      sorted_, name, {}, [this](std::uint32_t at) { return std::string_view(names_[at]); });
  if (found == sorted_.end() || names_[*found] != name) return std::nullopt;
  return Vertex{*found};
}

Node read_node(const Value& value, const Topology& topology) {
  return read_below(value, topology, topology.graph.nodes(), "a node");
}

Vertex read_vertex(const Value& value, const Topology& topology) {
  const Graph& graph = topology.graph;
  return read_below(value, topology, graph.vertices(),
                    graph.vertices() == graph.nodes() ? "a node" : "a node or switch");
}

std::string describe(Vertex vertex, const Topology& topology) {
  if (vertex.index < topology.names.size()) return topology.names[vertex.index];
  if (!topology.graph.is_node(vertex)) return fmt::format("switch {}", vertex.index);
  if (topology.shape.size() < 2) return std::to_string(vertex.index);
  if (std::ranges::all_of(topology.shape, [](std::uint32_t extent) { return extent == 2; }) &&
      topology.shape.size() > 2) {
    return fmt::format("{0} (0b{0:0{1}b})", vertex.index, topology.shape.size());
  }
  return fmt::format("{} ({})", vertex.index, coordinates_of(vertex.index, topology));
}

}  // namespace flitsim
