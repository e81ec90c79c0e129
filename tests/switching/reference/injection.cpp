// The direct injection of docs/router.md.

#include <algorithm>

#include "tests/switching/reference/engine.h"

namespace flitsim::reference {

void Engine::inject_directly(PipelinedRouter& router) {
  std::vector<const Lane*> queues;
  for (const Lane& lane : router.lanes) {
    if (lane.input->upstream == nullptr) queues.push_back(&lane);
  }
  if (queues.empty()) return;
  const auto inputs = static_cast<std::size_t>(setup_.pipeline->input_speedup);
  SwitchPort& port = router.switch_inputs[queues.front()->port * inputs];
  if (port.busy_until > now_) return;
  std::ranges::rotate(queues,
                      queues.begin() + static_cast<std::ptrdiff_t>(port.next_lane % queues.size()));
  if (setup_.pipeline->holds_switch && queues.back()->buffer->held) {
    std::ranges::rotate(queues, queues.end() - 1);
  }

  std::optional<Ask> winner;
  for (const Lane* lane : queues) {
    if (lane->buffer->flits.empty()) continue;
    const auto priority = switch_ask(router, *lane, router.outputs.front()).priority;
    if (winner && priority <= winner->priority) continue;
    if (const std::optional<Hop> hop = injection_hop(router, *lane)) {
      winner = switch_ask(router, *lane, hop->output);
      winner->to = *hop;
    }
  }
  if (!winner) return;

  Buffer& buffer = *winner->lane->buffer;
  if (!buffer.held) {
    buffer.flits.front().packet->state = buffer.routes.front().candidate.state;
    buffer.last_vc = winner->to.vc;
    take_vc(*winner->lane, winner->to);
  }
  port.next_lane = winner->lane->number + 1;
  traverse(router, *winner, Tick{0});
}

/// Where the queue's front flit can go at once, if anywhere.
std::optional<Hop> Engine::injection_hop(const PipelinedRouter& router, const Lane& lane) {
  Buffer& buffer = *lane.buffer;
  Hop hop = buffer.held.value_or(Hop{});
  if (!buffer.held) {
    keep_least_delay(buffer.routes);
    const Route* chosen = buffer.routes.size() == 1 ? &buffer.routes.front() : choose_route(lane);
    if (chosen == nullptr) return {};
    Route route = *chosen;
    hop.output = route.output;
    if (buffer.last_vc && (route.vcs >> *buffer.last_vc & 1U) != 0) {
      const std::vector<std::size_t> open = open_vcs(lane, route);
      if (open.empty()) return {};
      const auto later = std::ranges::upper_bound(open, *buffer.last_vc);
      hop.vc = later == open.end() ? open.front() : *later;
    } else {
      while ((route.vcs >> hop.vc & 1U) == 0) ++hop.vc;
    }
    route.vcs = VcMask{1} << hop.vc;
    buffer.routes = {route};
    if (open_vcs(lane, route).empty()) return {};
  }
  const bool can_go =
      hop.output->vcs[hop.vc].credits > 0 && is_free(router, switch_ask(router, lane, hop.output));
  return can_go ? std::optional(hop) : std::nullopt;
}

}  // namespace flitsim::reference
