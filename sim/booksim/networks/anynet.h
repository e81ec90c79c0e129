#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "sim/booksim/networks/builder.h"

namespace flitsim::booksim {

/// An anynet file. Its routers are renumbered from 0, in order.
struct Anynet {
  std::uint32_t routers = 0;
  std::vector<Terminal> terminals;
  /// Of each one-way link.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> lengths;
};

Anynet read_anynet(const std::filesystem::path& file);

}  // namespace flitsim::booksim
