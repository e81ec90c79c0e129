#pragma once

#include "core/topology/hyperx.h"
#include "routing/routing.h"

namespace flitsim {

/// Dimension order on a HyperX: one hop for each dimension that differs, the lowest first.
class HyperXOrder final : public Routing {
 public:
  explicit HyperXOrder(const HyperX& hyperx) : hyperx_(hyperx) {}

  void route(const Header& header, Candidates& out) const override {
    std::uint32_t at = header.at.index;
    std::uint32_t to = header.destination.index;
    std::uint32_t first_port = 0;
    for (const std::uint32_t extent : hyperx_.extents) {
      const std::uint32_t here = at % extent;
      const std::uint32_t there = to % extent;
      if (here != there) {
        out.add(Port{first_port + there - (there > here ? 1 : 0)});
        return;
      }
      at /= extent;
      to /= extent;
      first_port += extent - 1;
    }
  }
  bool deterministic() const override { return true; }

 private:
  const HyperX& hyperx_;
};

}  // namespace flitsim
