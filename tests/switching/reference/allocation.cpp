// The single-stage router with `router.allocator`, as docs/router.md describes it.

#include <algorithm>

#include "tests/switching/reference/engine.h"

namespace flitsim::reference {

/// Returns the requests that reach their outputs' arbiters.
std::vector<Request> Engine::allocate_switches() {
  const auto packet_of = [](const Request& request) -> const Packet& {
    return *request.input->buffers[request.vc].flits.front().packet;
  };
  const auto priority = [&](const Request& request) {
    const Packet& packet = packet_of(request);
    const Tick created = setup_.oldest_first ? packet.journey->record.message.created : Tick{0};
    return std::tuple(true, class_of(packet).priority, -created.count);
  };
  std::vector<Request> winners;
  for (Input& copy : copies_)
    std::ranges::copy(possible_requests(copy), std::back_inserter(winners));

  for (PipelinedRouter& router : routers_) {
    Asks asks;
    std::vector<std::pair<const Lane*, std::vector<Request>>> ready;
    int choosers = 0;
    for (const Lane& lane : router.lanes) {
      if (lane.input->free_at > now_) continue;
      const std::vector<Request> possible = requests_of(*lane.input, lane.number);
      if (!possible.empty()) ready.emplace_back(&lane, possible);
      choosers += possible.size() > 1 ? 1 : 0;
    }
    std::ranges::sort(ready, {}, [](const auto& each) {
      return std::pair(each.second.size() > 1, bits_of(each.second.front()));
    });
    std::set<const Output*> wanted;
    for (auto& [ready_lane, possible] : ready) {
      const Lane& lane = *ready_lane;
      if (choosers > 1) spread(possible, wanted);
      const Request& chosen = possible[select(*lane.input, packet_of(possible.front()), possible)];
      wanted.insert(chosen.to.output);
      const auto output =
          std::ranges::find(router.outputs, chosen.to.output) - router.outputs.begin();
      asks.push_back({lane.port, static_cast<std::size_t>(output), priority(chosen),
                      lane.number - lane.input->next_vc, &lane, chosen.to, chosen.state});
    }
    const auto request_of = [](const Ask& ask) {
      return Request{ask.lane->input, ask.lane->number, ask.to, ask.state};
    };
    const std::vector<const Ask*> granted = router.switch_allocator.allocate(asks);
    for (const Ask& ask : asks) {
      if (std::ranges::count(granted, &ask) > 0) {
        winners.push_back(request_of(ask));
        continue;
      }
      if (!ask.lane->buffer->held) note_failure(*ask.lane->input, *ask.lane->buffer);
      const bool has_its_turn = std::ranges::none_of(asks, [&](const Ask& other) {
        return other.input == ask.input && other.turn < ask.turn;
      });
      if (has_its_turn && std::ranges::count(granted, ask.input, &Ask::input) == 0)
        lose(request_of(ask));
    }
  }

  std::vector<Request> highest;
  for (const Request& request : winners) {
    const bool is_outranked = std::ranges::any_of(winners, [&](const Request& other) {
      return other.to.output->wire == request.to.output->wire &&
             priority(other) > priority(request);
    });
    is_outranked ? lose(request) : highest.push_back(request);
  }
  return highest;
}

}  // namespace flitsim::reference
