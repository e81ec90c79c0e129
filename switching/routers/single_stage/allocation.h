#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include "switching/allocator.h"
#include "switching/routers/allocator_bank.h"
#include "switching/routers/route_computation.h"
#include "switching/routers/single_stage/state.h"

namespace flitsim::engine::single_stage {

/// Every router's switch allocator.
struct SwitchAllocators {
  SwitchAllocators(const NetworkSetup& setup, const Layout& layout)
      : ports(*setup.graph, layout), bank(*setup.allocator, ports, 1, 1) {}

  PortNumbers ports;
  AllocatorBank bank;
};

/// Arbitration by `router.allocator`, in place of the built-in round-robin. A free input makes a
/// request for each of its ready VCs, and its router's allocator grants some of them.
///
/// A multicast copy is no input of the allocator's, and a shared medium is wanted by several
/// routers. So the winners still go to their output's arbiter, where a higher priority keeps out a
/// lower.
template <class Router, class F>
class SwitchAllocation {
 public:
  SwitchAllocation(Router& router, SwitchAllocators& allocators)
      : router_(router), allocators_(allocators) {}

  /// Leaves each of the woken inputs asleep, deferred, or with a request submitted.
  void run(std::span<const LinkId> inputs);

 private:
  void list_requests(LinkId id);
  VcId target_of(VcId id);
  void choose(Request& request, bool has_company);
  void allocate(std::span<Request> requests);
  void settle_input(std::span<const Request> requests);
  void submit_winners();
  void note_loss(VcId id);
  Vertex vertex_of(const Request& request) const {
    return router_.input(router_.link_of(request.from)).vertex;
  }
  /// Calls `handle` for each run of requests that have the same key.
  template <class Key, class Handle>
  static void for_each_run(std::span<Request> requests, const Key& key, const Handle& handle);

  Router& router_;
  SwitchAllocators& allocators_;
  Matching matching_;
  std::vector<Request> requests_;
  std::vector<Request> winners_;
  std::vector<OpenVc> open_;
  /// The heads that have several routes open.
  std::vector<VcId> choosers_;
  /// At one router: the requests of those heads, and the links that have been asked for.
  std::vector<Request*> choosing_;
  std::vector<LinkId> wanted_;
};

template <class Router, class F>
template <class Key, class Handle>
void SwitchAllocation<Router, F>::for_each_run(std::span<Request> requests, const Key& key,
                                               const Handle& handle) {
  for (auto first = requests.begin(); first != requests.end();) {
    const auto end = std::find_if(first, requests.end(),
                                  [&](const Request& next) { return key(next) != key(*first); });
    handle(std::span<Request>(first, end));
    first = end;
  }
}

template <class Router, class F>
void SwitchAllocation<Router, F>::run(std::span<const LinkId> inputs) {
  router_.resumes().first_lane().reserve(2 * inputs.size());
  for (const LinkId id : inputs) list_requests(id);
  std::ranges::sort(choosers_);
  const auto vertex = [&](const Request& request) { return vertex_of(request); };
  std::ranges::sort(requests_, {}, [&](const Request& request) {
    return std::tuple(vertex(request), request.input, request.turn);
  });
  for_each_run(requests_, vertex, [&](std::span<Request> of_router) { allocate(of_router); });
  requests_.clear();
  choosers_.clear();
  submit_winners();
}

template <class Router, class F>
void SwitchAllocation<Router, F>::list_requests(LinkId id) {
  Input<F>& in = router_.input(id);
  if (in.free_at > router_.now() && !router_.may_request(id)) return;
  in.scheduled = false;
  for (VcMask left = router_.requesters(in); left != 0; left &= left - 1) {
    const auto index = static_cast<std::uint32_t>(std::countr_zero(left));
    const VcId from = router_.vc_of(id, index);
    const VcId to = target_of(from);
    if (to == kNone) {
      router_.put_to_sleep(from);
      continue;
    }
    in.scheduled = true;
    const bool is_copy = id >= router_.layout().links;
    (is_copy ? winners_ : requests_)
        .push_back({.input = is_copy ? 0 : allocators_.ports.input[id],
                    .output = allocators_.ports.output[router_.link_of(to)],
                    .priority = router_.priority_of(from),
                    .turn = index - in.next_vc,
                    .from = from,
                    .to = to});
  }
}

/// A head with several routes gets the first that is open, until `choose`.
template <class Router, class F>
VcId SwitchAllocation<Router, F>::target_of(VcId id) {
  if (router_.vc(id).stage != Stage::choosing) return router_.target_of(id);
  open_.clear();
  router_.find_vcs(id, open_);
  if (open_.empty()) return kNone;
  router_.front(id).state = open_.front().state;
  if (open_.size() > 1) choosers_.push_back(id);
  return open_.front().vc;
}

/// If the request loses, the next one overwrites the packet's state.
template <class Router, class F>
void SwitchAllocation<Router, F>::choose(Request& request, bool has_company) {
  const VcId id = request.from;
  open_.clear();
  router_.find_vcs(id, open_);
  std::span<OpenVc> open = open_;
  if (has_company && router_.routes().chooses_by_chance(id)) {
    router_.routes().rotate_by_chance(id, open);
    open = pass_over_wanted(open, [&](const OpenVc& each) {
      return std::ranges::count(wanted_, router_.link_of(each.vc)) > 0;
    });
  }
  const OpenVc& chosen = router_.select(id, open);
  wanted_.push_back(router_.link_of(chosen.vc));
  router_.front(id).state = chosen.state;
  request.to = chosen.vc;
  request.output = allocators_.ports.output[router_.link_of(chosen.vc)];
}

template <class Router, class F>
void SwitchAllocation<Router, F>::allocate(std::span<Request> requests) {
  wanted_.clear();
  choosing_.clear();
  for (Request& request : requests) {
    if (std::ranges::binary_search(choosers_, request.from)) {
      choosing_.push_back(&request);
    } else {
      wanted_.push_back(router_.link_of(request.to));
    }
  }
  std::ranges::sort(choosing_, {}, [&](const Request* request) {
    return std::pair(router_.routes().bits_for_hop(router_.front(request->from)), request->from);
  });
  for (Request* request : choosing_) choose(*request, choosing_.size() > 1);
  allocators_.bank.allocate(matching_, allocators_.ports, vertex_of(requests.front()), requests);
  for_each_run(
      requests, [](const Request& request) { return request.input; },
      [&](std::span<const Request> of_input) { settle_input(of_input); });
}

/// An input that wins nothing pauses for the flit whose turn it was.
template <class Router, class F>
void SwitchAllocation<Router, F>::settle_input(std::span<const Request> requests) {
  for (const Request& request : requests) {
    request.granted ? winners_.push_back(request) : note_loss(request.from);
  }
  if (std::ranges::none_of(requests, &Request::granted)) {
    router_.defer({requests.front().from, requests.front().to});
  }
}

template <class Router, class F>
void SwitchAllocation<Router, F>::submit_winners() {
  const auto wire = [&](const Request& request) {
    return router_.wire_of(router_.link_of(request.to));
  };
  if (router_.setup().multicast || router_.graph().media() > 0)
    std::ranges::sort(winners_, {}, wire);
  for_each_run(winners_, wire, [&](std::span<const Request> rivals) {
    const Priority highest = std::ranges::max(rivals, {}, &Request::priority).priority;
    for (const Request& request : rivals) {
      if (request.priority == highest) {
        router_.submit({request.from, request.to});
      } else {
        note_loss(request.from);
        router_.defer({request.from, request.to});
      }
    }
  });
  winners_.clear();
}

template <class Router, class F>
void SwitchAllocation<Router, F>::note_loss(VcId id) {
  if (router_.vc(id).stage != Stage::active) router_.waiting_heads().note_failure(id);
}

}  // namespace flitsim::engine::single_stage
