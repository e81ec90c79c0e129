#pragma once

#include <cstdint>

#include "core/divisor.h"
#include "core/units.h"

namespace flitsim::booksim {

/// The view of BookSim's dragonfly: groups of 2k routers with k nodes and k global links each. A
/// group's global links lead to the other groups in order of their numbers.
struct Groups {
  explicit Groups(std::uint32_t per_router) : k(per_router), size(2 * per_router) {}

  Divisor k;
  Divisor size;

  std::uint32_t count() const { return size * k + 1; }
  std::uint32_t of(std::uint32_t router) const { return router / size; }
  static std::uint32_t slot(std::uint32_t from, std::uint32_t to) {
    return to - (to > from ? 1 : 0);
  }
  std::uint32_t gateway(std::uint32_t from, std::uint32_t to) const {
    return from * size + slot(from, to) / k;
  }
  bool is_global(Port port) const { return port.index >= size - 1; }

  /// The first hop of the minimal way between two routers.
  Port toward(std::uint32_t at, std::uint32_t to) const {
    const std::uint32_t next = of(at) == of(to) ? to : gateway(of(at), of(to));
    if (next == at) return Port{size - 1 + slot(of(at), of(to)) % k};
    return Port{slot(at % size, next % size)};
  }
};

}  // namespace flitsim::booksim
