#include "traffic/injection/bernoulli.h"

#include "core/registry.h"

namespace flitsim {

void register_bernoulli(Registry& registry) {
  registry.add<Injection>({"bernoulli", "one trial per flit time"},
                          [](Options&, const Setting&) { return make_injection<Bernoulli>(); });
}

}  // namespace flitsim
