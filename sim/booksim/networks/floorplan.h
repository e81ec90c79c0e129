#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/topology/wiring.h"

namespace flitsim::booksim {

/// Where a node hangs, and the cycles that its links take.
struct Seat {
  std::uint32_t router = 0;
  std::int64_t length = 1;
};

/// The view of a network whose nodes hang off routers in any order. Router r is vertex `nodes + r`.
struct Seating {
  /// By node.
  std::vector<std::uint32_t> router;
  std::vector<Port> port;
};

/// Builds such a network, with a class of link for each length.
class Floorplan {
 public:
  /// `links` counts the one-way links between routers.
  Floorplan(std::string description, const Place& place, double nodes, double routers, double links)
      : wiring_(std::move(description), place, nodes, routers, links + 2 * nodes) {}

  std::uint32_t nodes() const { return wiring_.nodes(); }
  std::uint32_t routers() const { return wiring_.vertices() - nodes(); }

  /// A router's ports are its links in the order added, and then those to its nodes.
  void link(std::uint32_t from, std::uint32_t to, std::int64_t length, const char* name = "local");
  std::unique_ptr<Topology> finish(const std::vector<Seat>& seats);

 private:
  std::uint32_t class_of(const std::string& name, std::int64_t length);

  Wiring wiring_;
  std::vector<LinkClass> classes_;
  std::map<std::pair<std::string, std::int64_t>, std::uint32_t> positions_;
};

}  // namespace flitsim::booksim
