#include "switching/routers/single_stage/fast_forward/bursts.h"
#include "switching/routers/single_stage/instances/instantiate.h"

namespace flitsim::engine::single_stage {

std::unique_ptr<Network> make_varied_with_bursts(const NetworkSetup& setup, Layout layout,
                                                 Workload& workload, Observer& observer) {
  return instantiate<Varied<Plain>, Bursts>(setup, std::move(layout), workload, observer);
}

}  // namespace flitsim::engine::single_stage
