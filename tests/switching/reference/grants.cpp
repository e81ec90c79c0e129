#include <algorithm>

#include "tests/switching/reference/engine.h"

namespace flitsim::reference {
namespace {

Tick word_time(const Bid& bid) {
  const Input* far_end = bid.to.output->downstream;
  return (far_end != nullptr ? far_end : bid.input)->timing.tw;
}

}  // namespace

void Engine::arbitrate(const std::vector<Bid>& bids) {
  const auto distance = [&](const Bid& bid) {
    return (bid.input->number + inputs_.size() - bid.to.output->wire->next_input) % inputs_.size();
  };
  std::map<const Wire*, const Bid*> winners;
  for (const Bid& bid : bids) {
    const Bid*& best = winners[bid.to.output->wire.get()];
    if (best == nullptr || distance(bid) < distance(*best)) best = &bid;
  }
  for (const Bid& bid : bids) {
    const Buffer& buffer = bid.input->buffers[bid.vc];
    if (winners[bid.to.output->wire.get()] == &bid) {
      if (!buffer.held) take_vc(bid);
      send(bid);
      continue;
    }
    // A probe has no length of its own, so it pauses for the packet's first flit.
    const Flit& flit = buffer.flits.front();
    const Message& message = flit.packet->journey->record.message;
    const Words words = flit.probe
                            ? std::min(setup_.framing.flit, setup_.framing.on_wire(message.size))
                            : flit.words;
    bid.input->free_at = now_ + word_time(bid) * words.count;
    wake_at(bid.input->free_at);
  }
}

void Engine::take_vc(const Bid& bid) {
  Buffer& buffer = bid.input->buffers[bid.vc];
  Packet& packet = *buffer.flits.front().packet;
  Output& output = *bid.to.output;
  OutputVc& vc = output.vcs[bid.to.vc];

  Tick wait = now_ - head_arrival(*bid.input, buffer);
  if (output.downstream != nullptr) wait -= setup_.timing.header_delay;
  if (bid.input->upstream != nullptr) {
    packet.waited += wait;
  } else if (packet.number == 0) {
    packet.journey->record.source_wait = wait;
  }

  buffer.routes.clear();
  buffer.held = bid.to;
  vc.taken = true;
  output.next_vc = bid.to.vc + 1;
  packet.state = bid.state;
  if (setup_.mode.whole_packets) {
    output.wire->kept = true;
    bid.input->kept_by = bid.vc;
  }
  if (output.downstream == nullptr) return;

  packet.path.push_back(bid.to);
  const Node destination = packet.journey->record.message.destination;
  vc.flight = output.downstream->timing.th - setup_.timing.header_delay;
  if (!Header{output.downstream->vertex, destination, packet.state}.arrived() ||
      now_ + vc.flight < vc.last_trailing_edge) {
    vc.flight += setup_.timing.switch_latency;
  }
}

void Engine::send(const Bid& bid) {
  Input& input = *bid.input;
  Output& output = *bid.to.output;
  Buffer& buffer = input.buffers[bid.vc];
  const Flit flit = buffer.flits.front();
  buffer.flits.pop_front();

  const Tick end = flit_end(bid, flit);
  buffer.vacated = input.free_at = output.wire->busy_until = end;
  after(end - now_);
  input.next_vc = bid.vc + 1;
  output.wire->next_input = input.number + 1;

  if (output.downstream != nullptr) {
    cross(bid.to, flit, end);
  } else if (flit.probe) {
    Packet& packet = *flit.packet;
    packet.replied = now_ - setup_.timing.switch_latency;
    for (const Hop& hop : packet.path) {
      packet.replied += hop.output->downstream->timing.th + setup_.timing.switch_latency;
    }
    wake_at(packet.replied);
  }
  if (flit.probe) return;

  ++totals_.flit_visits;
  if (input.upstream != nullptr) {
    after(input.timing.credit_delay, [vc = &input.upstream->vcs[bid.vc]] { ++vc->credits; });
  }
  if (flit.tail) end_packet(bid, flit, end);
}

Tick Engine::flit_end(const Bid& bid, const Flit& flit) const {
  const Tick end = std::max(now_ + word_time(bid) * flit.words.count, flit.trailing_edge);
  const bool tail_on_faster_link =
      flit.tail && bid.to.output->downstream != nullptr && flit.packet->slowest_tw > word_time(bid);
  return tail_on_faster_link ? std::max(end, flit.trailing_edge + setup_.timing.header_delay) : end;
}

void Engine::cross(const Hop& hop, Flit flit, Tick end) {
  OutputVc& vc = hop.output->vcs[hop.vc];
  Input& far_end = *hop.output->downstream;
  flit.leading_edge = now_ + vc.flight;
  flit.trailing_edge = end + vc.flight;
  if (!flit.probe) {
    --vc.credits;
    vc.last_trailing_edge = flit.trailing_edge;
  }
  if (flit.tail) flit.packet->slowest_tw = std::max(flit.packet->slowest_tw, far_end.timing.tw);
  totals_.carried[hop.output->channel.index] += flit.words;
  after(vc.flight, [buffer = &far_end.buffers[hop.vc], flit] { buffer->flits.push_back(flit); });
}

void Engine::end_packet(const Bid& bid, const Flit& tail, Tick end) {
  Input& input = *bid.input;
  Output& output = *bid.to.output;
  const bool ejects = output.downstream == nullptr;
  input.buffers[bid.vc].held.reset();
  input.kept_by.reset();
  output.wire->kept = false;
  if (ejects || !setup_.mode.holds_path) output.vcs[bid.to.vc].taken = false;

  if (ejects) after(end - now_, [this, tail] { deliver(*tail.packet); });
  if (input.upstream == nullptr && input.unsent == Words{0}) {
    after(end - now_, [this, tail] { sent_.push_back(tail.packet->journey->record.message); });
  }
}

}  // namespace flitsim::reference
