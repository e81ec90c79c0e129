#include "sim/booksim/networks/builder.h"

namespace flitsim::booksim {

void BookSimBuilder::link(std::uint32_t from, std::uint32_t to, std::int64_t length,
                          const char* name) {
  wiring_.one_way(nodes() + from, nodes() + to, class_of(name, length));
}

std::uint32_t BookSimBuilder::class_of(const std::string& name, std::int64_t length) {
  const auto [found, is_new] = positions_.emplace(std::pair(name, length), classes_.size());
  if (is_new) classes_.push_back({name, Duration{length, 1}});
  return found->second;
}

std::unique_ptr<Topology> BookSimBuilder::finish(const std::vector<Terminal>& terminals,
                                                 std::optional<HyperX> hyperx) {
  for (std::uint32_t node = 0; node < nodes(); ++node) {
    wiring_.link(node, nodes() + terminals[node].router,
                 class_of(kTerminal, terminals[node].length));
  }
  std::unique_ptr<Topology> topology = wiring_.finish("table");
  topology->link_classes = classes_;
  Attachment attachment(topology->graph);
  attachment.hyperx = std::move(hyperx);
  topology->views.emplace_back(std::move(attachment));
  return topology;
}

}  // namespace flitsim::booksim
