#include "switching/routers/pipelined/instances/instantiate.h"

namespace flitsim::engine::pipelined {

std::unique_ptr<Network> make_varied(const NetworkSetup& setup, Layout layout,
                                     const Pipeline& stages, Workload& workload,
                                     Observer& observer) {
  return instantiate<Varied<Plain>>(setup, std::move(layout), stages, workload, observer);
}

}  // namespace flitsim::engine::pipelined
