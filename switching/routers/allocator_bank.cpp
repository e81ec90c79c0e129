#include "switching/routers/allocator_bank.h"

#include <algorithm>
#include <numeric>

namespace flitsim::engine {

PortNumbers::PortNumbers(const Graph& graph, const Layout& layout)
    : input(layout.links), output(layout.links), first_input{0}, first_output{0} {
  std::vector<LinkId> arriving(graph.channels());
  std::iota(arriving.begin(), arriving.end(), 0);
  std::ranges::stable_sort(arriving, {}, [&](LinkId id) { return graph.target(Channel{id}); });

  std::vector<std::uint32_t> port_to(graph.vertices(), kNone);
  auto first = arriving.begin();
  for (Vertex at; at.index < graph.vertices(); ++at.index) {
    const auto end = std::find_if(first, arriving.end(),
                                  [&](LinkId id) { return graph.target(Channel{id}) != at; });
    const std::uint32_t degree = graph.degree(at);
    for (std::uint32_t port = degree; port-- > 0;) {
      port_to[graph.neighbor(at, Port{port}).index] = port;
      output[graph.channel(at, Port{port}).index] = port;
    }
    std::ranges::stable_sort(first, end, {},
                             [&](LinkId id) { return port_to[graph.source(Channel{id}).index]; });
    for (Port port; port.index < degree; ++port.index) {
      port_to[graph.neighbor(at, port).index] = kNone;
    }

    std::uint32_t inputs = 0;
    std::uint32_t outputs = degree;
    for (; first != end; ++first) input[*first] = inputs++;
    if (graph.is_node(at)) {
      for (LinkId id = layout.terminal_of(at); id < layout.terminal_of(Node{at.index + 1}); ++id) {
        input[id] = inputs++;
        output[id] = outputs++;
      }
    }
    first_input.push_back(first_input.back() + inputs);
    first_output.push_back(first_output.back() + outputs);
  }
}

AllocatorBank::AllocatorBank(const Allocator& allocator, const PortNumbers& ports,
                             std::uint32_t per_input, std::uint32_t per_output)
    : allocator_(&allocator), per_input_(per_input), per_output_(per_output), first_word_{0} {
  for (std::size_t at = 0; at + 1 < ports.first_input.size(); ++at) {
    const std::size_t inputs =
        std::size_t{ports.first_input[at + 1] - ports.first_input[at]} * per_input;
    const std::size_t outputs =
        std::size_t{ports.first_output[at + 1] - ports.first_output[at]} * per_output;
    first_word_.push_back(first_word_.back() + inputs + outputs +
                          allocator.extra_words(inputs, outputs));
  }
  words_.resize(first_word_.back());
}

void AllocatorBank::allocate(Matching& matching, const PortNumbers& ports, Vertex at,
                             std::span<Request> requests) {
  const std::size_t i = at.index;
  const std::size_t inputs =
      std::size_t{ports.first_input[i + 1] - ports.first_input[i]} * per_input_;
  const std::size_t outputs =
      std::size_t{ports.first_output[i + 1] - ports.first_output[i]} * per_output_;
  const std::span own =
      std::span(words_).subspan(first_word_[i], first_word_[i + 1] - first_word_[i]);
  matching.run(
      *allocator_, requests,
      {own.first(inputs), own.subspan(inputs, outputs), own.subspan(inputs + outputs), at});
}

}  // namespace flitsim::engine
