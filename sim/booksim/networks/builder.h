#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/topology/attachment.h"
#include "core/topology/wiring.h"

namespace flitsim::booksim {

/// Where a node hangs, and the cycles that its links take.
struct Terminal {
  std::uint32_t router = 0;
  std::int64_t length = 1;
};

/// Builds a network with an `Attachment` view, and a class of link for each length.
class BookSimBuilder {
 public:
  /// `links` counts the one-way links between routers.
  BookSimBuilder(std::string description, const Place& place, double nodes, double routers,
                 double links)
      : wiring_(std::move(description), place, nodes, routers, links + 2 * nodes) {}

  std::uint32_t nodes() const { return wiring_.nodes(); }
  std::uint32_t routers() const { return wiring_.vertices() - nodes(); }

  /// A router's ports are its links in the order added, and then those to its nodes.
  void link(std::uint32_t from, std::uint32_t to, std::int64_t length, const char* name = "local");
  std::unique_ptr<Topology> finish(const std::vector<Terminal>& terminals,
                                   std::optional<HyperX> hyperx = {});

 private:
  std::uint32_t class_of(const std::string& name, std::int64_t length);

  Wiring wiring_;
  std::vector<LinkClass> classes_;
  std::map<std::pair<std::string, std::int64_t>, std::uint32_t> positions_;
};

}  // namespace flitsim::booksim
