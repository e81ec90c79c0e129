#pragma once

#include "tests/sim/sandbox.h"

namespace flitsim {

void add_example_components(Registry& registry);

/// The standard registry, with the plug-ins of examples/extend.
inline const Registry& with_examples() {
  static const Registry kRegistry = [] {
    Registry registry = test_registry();
    add_example_components(registry);
    return registry;
  }();
  return kRegistry;
}

}  // namespace flitsim
