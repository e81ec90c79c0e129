#include "traffic/entry_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/read.h"
#include "core/topology/cycle.h"

namespace flitsim {
namespace {

constexpr std::size_t kMostShown = 8;

/// What `after` may call the entries: their names, their programs' names, or their positions.
class EntryNames {
 public:
  EntryNames(std::span<const TrafficEntry> entries, std::span<const Value> used) {
    for (std::uint32_t position = 0; position < entries.size(); ++position) {
      const std::string& given = entries[position].name;
      if (!given.empty() && !positions_.try_emplace(given, 1, position).second) {
        throw InputError(used[position].find(kEntryName.name)->place(),
                         fmt::format("two entries of the traffic are named '{}'", given));
      }
    }
    for (std::uint32_t position = 0; position < entries.size(); ++position) {
      const std::string name = entry_name(used[position]);
      shown_.push_back(name.empty() ? std::to_string(position) : name);
      if (entries[position].name.empty() && !name.empty()) positions_[name].push_back(position);
    }
    for (std::uint32_t position = 0; position < entries.size(); ++position) {
      positions_.try_emplace(std::to_string(position), 1, position);
    }
  }

  const std::string& of(std::uint32_t position) const { return shown_[position]; }

  std::uint32_t find(const Value& name) const {
    if (!name.is_scalar()) name.reject("the name of an entry, or a list of names");
    const auto found = positions_.find(name.text());
    if (found == positions_.end()) {
      throw InputError(name.place(), fmt::format("no entry of the traffic is named '{}'; {}",
                                                 name.show(), suggest(name.text(), shown_)));
    }
    const std::vector<std::uint32_t>& all = found->second;
    if (all.size() == 1) return all.front();
    throw InputError(name.place(),
                     fmt::format("'{}' could be entry {} or entry {}, counted from 0; give that "
                                 "number in place of the name",
                                 name.show(), all[0], all[1]));
  }

 private:
  std::map<std::string, std::vector<std::uint32_t>> positions_;
  std::vector<std::string> shown_;
};

}  // namespace

void order_entries(std::span<TrafficEntry> entries, std::span<const Value> used) {
  const EntryNames names(entries, used);
  EdgeList waits;
  waits.vertices = static_cast<std::uint32_t>(entries.size());
  for (std::uint32_t position = 0; position < entries.size(); ++position) {
    const Value* after = used[position].find(kEntryAfter.name);
    if (after == nullptr) continue;
    for (const Value& name : read_list(*after)) {
      const std::uint32_t earlier = entries[position].after.emplace_back(names.find(name));
      waits.add(position, earlier);
      if (entries[earlier].traffic->finite()) continue;
      throw InputError(name.place(), fmt::format("'{}' offers a load for ever, so nothing can run "
                                                 "after it; give it 'count' or 'until'",
                                                 name.show()));
    }
  }
  const std::vector<std::uint32_t> cycle = find_cycle(std::move(waits));
  if (cycle.empty()) return;
  std::string chain;
  for (std::size_t i = 0; i < std::min(cycle.size(), kMostShown); ++i) {
    chain += fmt::format("'{}' after ", names.of(cycle[i]));
  }
  throw InputError(
      used[cycle.front()].find(kEntryAfter.name)->place(),
      fmt::format("'after' makes a cycle, so these entries could never start: {}{}'{}'", chain,
                  cycle.size() > kMostShown ? "... after " : "", names.of(cycle.front())));
}

}  // namespace flitsim
