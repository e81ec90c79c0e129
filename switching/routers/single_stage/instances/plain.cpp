#include "switching/routers/single_stage/fast_forward/none.h"
#include "switching/routers/single_stage/instances/instantiate.h"

namespace flitsim::engine::single_stage {

std::unique_ptr<Network> make_plain(const NetworkSetup& setup, Layout layout, Workload& workload,
                                    Observer& observer) {
  return instantiate<Plain, NoFastForward>(setup, std::move(layout), workload, observer);
}

}  // namespace flitsim::engine::single_stage
