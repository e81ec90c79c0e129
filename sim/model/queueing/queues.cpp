#include "sim/model/queueing/queues.h"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>

#include "core/random.h"

namespace flitsim::queueing {
namespace {

using Colour = std::uint64_t;

Colour blend(Colour colour, Colour more) { return scramble(scramble(colour) + more); }
/// Figures that differ only by rounding count as equal. Each is scrambled with its position, so
/// that none waits for the one before.
Colour colour_of(std::span<const double> figures) {
  Colour colour = 0;
  Colour position = 0;
  for (const double figure : figures)
    colour +=
        scramble((++position << 32U) | std::bit_cast<std::uint32_t>(static_cast<float>(figure)));
  return colour;
}

Colour colour_of(const Station& station, double regularity = 0) {
  std::array<double, Service::fields().size()> service{};
  std::ranges::transform(Service::fields(), service.begin(),
                         [&](auto field) { return station.service.*field; });
  return blend(colour_of(service),
               colour_of(std::array{station.rate, station.vcs, station.ways, station.same_path,
                                    station.copies, regularity}));
}

Colour colour_of(const Turn& turn) {
  return colour_of(
      std::array{turn.rate, turn.time, turn.head_delay, turn.same_source, turn.own_flow});
}

/// Stations of one colour, numbered in the order of their first members.
struct Classes {
  explicit Classes(const std::vector<Colour>& colours) {
    std::unordered_map<Colour, std::uint32_t> known;
    known.reserve(colours.size());
    for (const Colour colour : colours) {
      of.push_back(known.try_emplace(colour, known.size()).first->second);
    }
    count = known.size();
  }

  /// The first member of each class, standing for all.
  template <class Kind>
  std::vector<Kind> merge(std::vector<Kind>& stations) const {
    std::vector<Kind> merged;
    for (std::size_t id = 0; id < stations.size(); ++id) {
      if (of[id] == merged.size()) {
        merged.push_back(std::move(stations[id]));
      } else {
        merged[of[id]].copies += stations[id].copies;
      }
    }
    return merged;
  }

  std::vector<std::uint32_t> of;
  std::size_t count = 0;
};

/// Colour refinement: stations keep one colour only while their neighbours' colours agree too.
std::pair<Classes, Classes> find_alike(const Queues& queues) {
  std::vector<Colour> inputs;
  std::vector<Colour> outputs;
  std::vector<Colour> turns;
  for (const Input& input : queues.inputs) {
    inputs.push_back(colour_of(input, input.regularity));
    for (const Turn& turn : input.turns) turns.push_back(colour_of(turn));
  }
  outputs.reserve(queues.outputs.size());
  for (const Output& output : queues.outputs) outputs.push_back(colour_of(output));
  for (std::size_t before = 0;;) {
    std::pair<Classes, Classes> classes(inputs, outputs);
    const std::size_t count = classes.first.count + classes.second.count;
    if (count == std::exchange(before, count)) return classes;
    std::vector<Colour> around_outputs(outputs.size());
    auto turn_colour = turns.begin();
    for (std::size_t id = 0; id < inputs.size(); ++id) {
      const Input& input = queues.inputs[id];
      Colour around = input.is_source() ? 0 : outputs[input.feeder];
      if (!input.is_source()) around_outputs[input.feeder] += inputs[id];
      for (const Turn& turn : input.turns) {
        around += scramble(*turn_colour + outputs[turn.output]);
        around_outputs[turn.output] += scramble(*turn_colour++ + inputs[id]);
      }
      inputs[id] = blend(inputs[id], around);
    }
    for (std::size_t id = 0; id < outputs.size(); ++id) {
      outputs[id] = blend(outputs[id], around_outputs[id]);
    }
  }
}

void merge_alike(Queues& queues) {
  const auto [inputs, outputs] = find_alike(queues);
  queues.inputs = inputs.merge(queues.inputs);
  queues.outputs = outputs.merge(queues.outputs);
  for (Output& output : queues.outputs) {
    for (std::uint32_t& input : output.feeds) input = inputs.of[input];
  }
  for (Input& input : queues.inputs) {
    if (!input.is_source()) input.feeder = outputs.of[input.feeder];
    std::map<std::pair<std::uint32_t, Colour>, Turn> alike;
    for (Turn turn : input.turns) {
      turn.output = outputs.of[turn.output];
      const auto [entry, is_new] = alike.try_emplace({turn.output, colour_of(turn)}, turn);
      if (!is_new) entry->second.outputs += turn.outputs;
    }
    input.turns.clear();
    for (auto& [unused, turn] : alike) {
      turn.inputs = turn.outputs * input.copies / queues.outputs[turn.output].copies;
      input.turns.push_back(turn);
    }
  }
}

void list_senders(Queues& queues) {
  for (std::uint32_t id = 0; id < queues.inputs.size(); ++id) {
    const Input& input = queues.inputs[id];
    for (std::uint32_t index = 0; index < input.turns.size(); ++index) {
      const Turn& turn = input.turns[index];
      Output& output = queues.outputs[turn.output];
      output.senders.push_back({id, index});
      output.squares += turn.inputs * turn.rate * turn.rate;
      output.pace += turn.inputs * turn.rate / output.rate *
                     std::max(input.service.span / input.service.time,
                              output.service.span / output.service.time);
    }
  }
}

/// Depth first, without recursion, since a path may be as long as the network is large.
void order_outputs(Queues& queues) {
  enum class Mark : std::uint8_t { unseen, open, done };
  std::vector<Mark> marks(queues.outputs.size());
  std::vector<std::pair<std::uint32_t, Mark>> stack;
  stack.reserve(marks.size());
  for (std::uint32_t root = 0; root < marks.size(); ++root) stack.emplace_back(root, Mark::open);
  while (!stack.empty()) {
    const auto [id, mark] = stack.back();
    stack.pop_back();
    if (mark == Mark::open && marks[id] != Mark::unseen) continue;
    marks[id] = mark;
    if (mark == Mark::done) {
      queues.order.push_back(id);
      continue;
    }
    stack.emplace_back(id, Mark::done);
    for (const std::uint32_t input : queues.outputs[id].feeds) {
      for (const Turn& turn : queues.inputs[input].turns) {
        queues.cyclic = queues.cyclic || marks[turn.output] == Mark::open;
        if (marks[turn.output] == Mark::unseen) stack.emplace_back(turn.output, Mark::open);
      }
    }
  }
}

/// A turn that takes a share p of its input's messages takes p squared of their squared rates. Two
/// messages on an output came by one turn with the square of its share of that output.
void follow_arrivals(Queues& queues) {
  constexpr int kRoundsOnCycles = 8;
  for (int round = 0; round < (queues.cyclic ? kRoundsOnCycles : 1); ++round) {
    for (std::size_t position = queues.order.size(); position-- > 0;) {
      const Output& output = queues.outputs[queues.order[position]];
      double regularity = 0;
      double together = 0;
      for (const auto& [id, index] : output.senders) {
        const Input& input = queues.inputs[id];
        const Turn& turn = input.turns[index];
        const double share = turn.rate / output.rate;
        regularity += turn.inputs * share * input.regularity * turn.rate / input.rate;
        if (!input.is_source()) together += turn.inputs * share * share * (1 + input.together);
      }
      for (const std::uint32_t id : output.feeds) {
        queues.inputs[id].regularity = regularity * queues.inputs[id].rate / output.rate;
        queues.inputs[id].together = together;
      }
    }
  }
}

}  // namespace

void complete(Queues& queues) {
  merge_alike(queues);
  list_senders(queues);
  order_outputs(queues);
  follow_arrivals(queues);
}

}  // namespace flitsim::queueing
