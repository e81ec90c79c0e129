#include "switching/allocator.h"

#include "core/error.h"

namespace flitsim {

void Matching::run(const Allocator& allocator, std::span<Request> requests,
                   const AllocatorState& state) {
  if (requests.empty()) return;
  if (inputs_.size() < state.inputs.size()) inputs_.resize(state.inputs.size());
  if (outputs_.size() < state.outputs.size()) outputs_.resize(state.outputs.size());
  requests_ = requests;
  allocator.allocate(*this, state);
  bool any = false;
  for (const Request& request : requests) {
    inputs_[request.input] = outputs_[request.output] = {};
    any |= request.granted;
  }
  if (!any)
    throw InputError("the allocator granted none of a router's requests, but must grant one");
}

std::span<Request*> Matching::list_open() {
  open_.clear();
  for (Request& request : requests_) {
    if (is_open(request)) open_.push_back(&request);
  }
  return open_;
}

}  // namespace flitsim
