// "Multicast" in docs/timing.md.

#include <algorithm>
#include <map>
#include <tuple>

#include "routing/multicast_tree.h"
#include "tests/switching/reference/engine.h"

namespace flitsim::reference {
namespace {

constexpr std::size_t kUnnumbered = ~std::size_t{0};

void add_flit(Buffer& copy, Flit flit) {
  if (flit.tail) copy.copy->slowest_tw = flit.packet->slowest_tw;
  flit.packet = copy.copy;
  copy.flits.push_back(flit);
}

}  // namespace

/// The packet that has just been made goes to its copies at once.
void Engine::inject_multicast(Input& port, Buffer& buffer) {
  Journey& whole = *buffer.journey;
  const Message& message = whole.record.message;
  if (whole.branches.empty()) {
    const MulticastTree tree(graph_, *setup_.routing, message.source, *message.group);
    for (const Node node : *message.group) {
      Journey branch{
          .record = whole.record, .packets_due = whole.packets_due, .plan = tree.path_to(node)};
      branch.record.message.destination = node;
      whole.branches.push_back(std::make_shared<Journey>(branch));
    }
  }
  const std::deque<Flit> flits = std::exchange(buffer.flits, {});
  flits.front().packet->targets = whole.branches;
  const std::vector<Buffer*> copies = replicate(port, *flits.front().packet);
  Words words;
  for (const Flit& flit : flits) {
    words += flit.words;
    for (Buffer* copy : copies) add_flit(*copy, flit);
  }
  const Tick tw = copies.front()->routes.front().output->downstream->timing.tw;
  buffer.vacated = buffer.free_at = now_ + setup_.timing.header_delay + tw * words.count;
  after(buffer.free_at - now_, [this, message, is_last = buffer.unsent == Words{0}] {
    if (is_last) sent_.push_back(message);
  });
}

void Engine::receive(Input& input, std::size_t vc, const Flit& flit) {
  Buffer& buffer = input.buffers[vc];
  if (flit.packet->targets.empty()) {
    buffer.flits.push_back(flit);
    return;
  }
  if (flit.head) buffer.copies = replicate(input, *flit.packet);
  for (Buffer* copy : buffer.copies) add_flit(*copy, flit);
  after(input.timing.credit_delay, [sender = &input.upstream->vcs[vc]] { ++sender->credits; });
}

/// Destinations share a copy if they came by the same link and go on by the same wire.
std::vector<Buffer*> Engine::replicate(const Input& from, const Packet& original) {
  const std::size_t hops = original.path.size();
  struct Branch {
    const Input* came_by = nullptr;
    Output* via = nullptr;
    std::vector<std::shared_ptr<Journey>> targets;
  };
  std::vector<std::shared_ptr<Journey>> targets = original.targets;
  std::ranges::sort(targets, {},
                    [](const auto& target) { return target->record.message.destination; });
  std::map<std::pair<std::size_t, std::size_t>, Branch> branches;
  for (const std::shared_ptr<Journey>& target : targets) {
    const Input& came_by = hops == 0 ? from : inputs_[target->plan[hops - 1].index];
    Output* via = hops < target->plan.size()
                      ? &outputs_[target->plan[hops].index]
                      : ejection_ports_[came_by.vertex.index][came_by.ejection];
    const auto wire = std::ranges::find(outputs_, via->wire, &Output::wire) - outputs_.begin();
    branches.try_emplace({came_by.number, static_cast<std::size_t>(wire)}, Branch{&came_by, via})
        .first->second.targets.push_back(target);
  }

  std::vector<Buffer*> copies;
  for (const auto& [key, branch] : branches) {
    Input& input = copies_.emplace_back(Input{.number = kUnnumbered,
                                              .vertex = branch.came_by->vertex,
                                              .timing = branch.came_by->timing,
                                              .buffers = std::vector<Buffer>(1),
                                              .is_copy = true});
    Buffer& buffer = *copies.emplace_back(&input.buffers.front());
    const bool is_for_node = branch.via->downstream == nullptr;
    buffer.vacated = now_;
    buffer.copy = std::make_shared<Packet>(original);
    buffer.copy->journey = branch.targets.front();
    buffer.copy->targets = branch.targets;
    if (is_for_node) buffer.copy->targets.clear();
    if (hops > 0) buffer.copy->path.back().output = branch.came_by->upstream;
    buffer.routes = {is_for_node ? Route{branch.via, class_vcs(original)}
                                 : route_on(input, original, *branch.via, {.vc_class = kAnyVc})};
  }
  return copies;
}

void Engine::number_new_copies() {
  std::vector<Input*> fresh;
  for (Input& copy : copies_) {
    if (copy.number == kUnnumbered) fresh.push_back(&copy);
  }
  std::ranges::sort(fresh, {}, [](const Input* input) {
    const Packet& packet = *input->buffers.front().copy;
    const Message& message = packet.journey->record.message;
    return std::tuple(message.id, packet.number, message.destination);
  });
  for (Input* input : fresh) input->number = numbered_inputs_++;
}

}  // namespace flitsim::reference
