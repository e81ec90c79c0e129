// The direct injection of docs/router.md.

#include <algorithm>

#include "tests/switching/reference/engine.h"

namespace flitsim::reference {

void Engine::inject_directly(PipelinedRouter& router) {
  std::vector<const Lane*> queues;
  for (const Lane& lane : router.lanes) {
    if (lane.input->upstream == nullptr) queues.push_back(&lane);
  }
  const auto speedup = static_cast<std::size_t>(pipeline_->input_speedup);
  const auto count = static_cast<std::ptrdiff_t>(setup_.queues);
  for (std::size_t first = 0; first < queues.size(); first += setup_.queues) {
    inject_at(router, {queues.begin(), queues.begin() + count}, queues[first]->port * speedup);
  }
}

void Engine::inject_at(PipelinedRouter& router, std::vector<const Lane*> queues,
                       std::size_t input) {
  SwitchPort& port = router.switch_inputs[input];
  if (port.busy_until > now_) return;
  std::ranges::rotate(queues,
                      queues.begin() + static_cast<std::ptrdiff_t>(port.next_lane % queues.size()));
  if (pipeline_->holds_switch && queues.back()->buffer->held) {
    std::ranges::rotate(queues, queues.end() - 1);
  }

  std::optional<Ask> winner;
  if (port.holder != nullptr) {
    winner = switch_ask(router, *port.holder, port.holder->buffer->held.value_or(Hop{}).output);
    queues.clear();
  }
  for (const Lane* lane : queues) {
    if (lane->buffer->flits.empty()) continue;
    const auto priority = switch_ask(router, *lane, router.outputs.front()).priority;
    if (winner && priority <= winner->priority) continue;
    if (const std::optional<Hop> hop = injection_hop(router, *lane, input)) {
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
std::optional<Hop> Engine::injection_hop(const PipelinedRouter& router, const Lane& lane,
                                         std::size_t input) {
  Buffer& buffer = *lane.buffer;
  if (buffer.ready > now_) return {};
  Hop hop = buffer.held.value_or(Hop{});
  if (!buffer.held) {
    keep_least_delay(buffer.routes);
    const Route* chosen =
        buffer.routes.size() == 1 ? &buffer.routes.front() : choose_route(lane, nullptr);
    if (chosen == nullptr) return {};
    Route route = *chosen;
    hop.output = route.output;
    if (switch_ask(router, lane, hop.output).input != input) {
      buffer.routes = {route};
      return {};
    }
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
  const Ask ask = switch_ask(router, lane, hop.output);
  const bool can_go =
      ask.input == input && hop.output->vcs[hop.vc].credits > 0 && is_free(router, ask);
  return can_go ? std::optional(hop) : std::nullopt;
}

}  // namespace flitsim::reference
