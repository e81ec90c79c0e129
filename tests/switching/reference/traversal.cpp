// The stages of docs/router.md, from the switch on.

#include <algorithm>

#include "tests/switching/reference/engine.h"

namespace flitsim::reference {

void Engine::traverse(PipelinedRouter& router, const Ask& ask, Tick delay) {
  const Pipeline& stages = *pipeline_;
  const Lane& lane = *ask.lane;
  Buffer& buffer = *lane.buffer;
  const Hop to = buffer.held.value_or(Hop{});
  const Input* far_end = to.output->downstream;
  Flit flit = buffer.flits.front();
  buffer.flits.pop_front();
  Packet& packet = *flit.packet;

  const Tick tw = (far_end != nullptr ? far_end : lane.input)->timing.tw;
  const Tick latency = least_latency(lane);
  const Tick allocated = stage_end(lane, now_, delay);
  Tick across = stage_end(lane, allocated, setup_.timing.switch_latency);
  if (stages.batches && across > allocated) {
    if (!router.crossing || allocated > router.crossing->first) {
      const Tick begins =
          router.crossing ? std::max(allocated, router.crossing->second) : allocated;
      router.crossing = {begins, stage_end(lane, begins, setup_.timing.switch_latency)};
    }
    across = router.crossing->second;
  }
  const Tick at_link = on_beat(lane, across);
  const Tick start = std::max(at_link, to.output->wire->busy_until);
  Tick end = std::max(start + tw * flit.words.count, flit.trailing_edge + (at_link - now_));
  if (flit.tail && lane.passes() && packet.slowest_tw > tw) {
    end = std::max(end, flit.trailing_edge + latency);
  }
  to.output->wire->busy_until = end;
  ++totals_.activity.crossbar_traversals;
  if (lane.input->upstream != nullptr) ++totals_.activity.buffer_reads;
  if (far_end != nullptr && stages.output_buffer > 0) to.output->queued.emplace_back(across, start);

  if (flit.head) {
    const Tick wait = start - buffer.head_arrived - latency;
    (packet.path.empty() ? packet.source_wait : packet.waited) += wait;
    if (far_end != nullptr) packet.path.push_back(to);
  }
  if (far_end != nullptr) {
    to.output->vcs[to.vc].flight = far_end->timing.th;
    cross(to, flit, start, end);
  }
  return_credit(lane, far_end != nullptr ? allocated : end);

  const bool speeds = lane.passes() && stages.switch_tw > Tick{0};
  const Tick crossing = (speeds ? stages.switch_tw : tw) * flit.words.count;
  const bool direct = stages.direct_injection && lane.input->upstream == nullptr;
  occupy(router, ask, crossing,
         !flit.tail && (setup_.mode->holds_link() ||
                        (stages.holds_switch && !direct && !buffer.flits.empty())));
  buffer.ready = std::max(now_ + crossing, allocated);
  wake_at(buffer.ready);
  if (!flit.tail) return;

  buffer.held.reset();
  to.output->vcs[to.vc].taken = false;
  to.output->vcs[to.vc].free_from = buffer.free_at = buffer.ready;
  buffer.last_tail[to.output->wire.get()] = turn_++;
  if (far_end == nullptr) after(end - now_, [this, flit] { deliver(*flit.packet); });
  if (lane.input->upstream == nullptr && buffer.unsent == Words{0}) {
    after(crossing, [this, flit] { sent_.push_back(flit.packet->journey->record.message); });
  }
}

void Engine::return_credit(const Lane& lane, Tick freed) {
  const Pipeline& stages = *pipeline_;
  Input& input = *lane.input;
  if (input.upstream == nullptr) return;
  Tick leaves = on_beat(lane, freed);
  if (stages.switch_tw > Tick{0}) {
    for (const auto& [grant, left] : input.credits_left) {
      if (grant != now_) leaves = std::max(leaves, left + flit_time());
    }
    input.credits_left[now_] = std::max(input.credits_left[now_], leaves);
  }
  const bool to_node = graph_.is_node(graph_.source(input.upstream->channel));
  after(leaves - now_ + input.timing.credit_delay +
            (to_node ? stages.node_credit_processing : stages.credit_processing),
        [vc = &input.upstream->vcs[lane.number]] { ++vc->credits; });
}

}  // namespace flitsim::reference
