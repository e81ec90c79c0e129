#include "tests/fuzz/mutate.h"

#include <fmt/core.h>

#include <array>

#include "sim/config/config.h"
#include "sim/config/keys.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using Random = std::mt19937;

constexpr auto kSmall = std::to_array({"0", "1", "2", "3", "4", "5", "8", "16"});
constexpr auto kExtreme =
    std::to_array({"-1", "64", "65536", "2147483647", "4294967296", "1e12", "1e15", "1e17",
                   "2305843009213693951", "9223372036854775807", "0.5", "1/3", "1e-9", "1e-18"});
constexpr auto kOdd = std::to_array({"", "x", "'*'", "true", "all", "auto", "half", "3ns", "1TiB",
                                     ".nan", "[]", "{}", "[1]", "[0, 0]", "[2, 3]", "[[0, 1]]",
                                     "[4294967296, 4294967296]", "{min: 1, max: 1e12}"});

template <class Items>
const auto& pick(const Items& items, Random& random) {
  return items[random() % items.size()];
}

std::string any_value(Random& random) {
  const auto kind = random() % 5;
  return kind < 2 ? pick(kSmall, random) : kind < 4 ? pick(kExtreme, random) : pick(kOdd, random);
}

/// The run of bytes around a random one that holds none of `ends`, as a start and a length.
std::pair<std::size_t, std::size_t> any_run(const std::string& text, std::string_view ends,
                                            Random& random) {
  const std::size_t start = text.find_last_of(ends, random() % (text.size() + 1)) + 1;
  return {start, std::min(text.find_first_of(ends, start), text.size()) - start};
}

std::string change_text(const FuzzTarget& target, std::string text, Random& random) {
  constexpr std::string_view kPunctuation = " \t\r\n,;:=[]{}<>'\"";
  const std::string& other = pick(target.seeds, random);
  const std::size_t at = random() % (text.size() + 1);
  const auto kind = random() % 8;
  if (kind == 0) return text.replace(at, 1, 1, static_cast<char>(random()));
  if (kind == 1) return text.insert(at, 1, pick(kPunctuation, random));
  if (kind == 2) return text.erase(at, random() % 2 == 0 ? 1 : std::string::npos);
  const std::string_view ends = kind < 5 && random() % 2 == 0 ? "\n" : kPunctuation;
  const auto [start, length] = any_run(text, ends, random);
  if (kind >= 5) return text.replace(start, length, any_value(random));
  const auto [from, size] = any_run(other, ends, random);
  return text.replace(start, length, other, from, size);
}

std::string value_for(const Option& option, Random& random) {
  if (option.type == Option::Type::flag) return random() % 2 == 0 ? "true" : "false";
  if (option.name == "dims") {
    const char* first = pick(kSmall, random);
    return fmt::format("[{}, {}]", first, any_value(random));
  }
  return any_value(random);
}

/// The config key that takes a component of this kind. Where there is none, the change is refused.
std::string key_of(std::string_view kind) {
  if (kind == "program") return "traffic.name";
  if (kind == "selection") return "router.selection";
  if (kind == "permutation") return "traffic.function";
  if (kind == "algorithm" || kind == "injection") return fmt::format("traffic.{}", kind);
  return std::string(kind);
}

std::string any_assignment(const Value& root, Random& random) {
  const auto kind = random() % 3;
  if (kind == 0) {
    const key::Section& section = pick(key::kSections, random);
    const Option& option = pick(section.keys, random);
    return fmt::format("{}{}{}={}", section.name, section.name.empty() ? "" : ".", option.name,
                       any_value(random));
  }
  if (kind == 1) {
    const char* name = random() % 2 == 0 ? "topology" : "traffic";
    const Value* spec = root.find(name);
    if (spec == nullptr) return "seed=2";
    const auto& options = test_registry().find(name, *spec).info.options;
    if (options.empty()) return "seed=2";
    const Option& option = pick(options, random);
    return fmt::format("{}.{}={}", name, option.name, value_for(option, random));
  }
  const Registry::Entry& entry = pick(test_registry().entries(), random);
  std::string spec = fmt::format("{}={{type: {}", key_of(entry.kind), entry.info.name);
  for (const Option& option : entry.info.options) {
    if (option.fallback != Option::kRequired && random() % 8 != 0) continue;
    spec += fmt::format(", {}: {}", option.name, value_for(option, random));
  }
  return spec + "}";
}

}  // namespace

std::string mutate(const FuzzTarget& target, std::string input, Random& random) {
  if (!target.is_config || random() % 4 == 0) return change_text(target, std::move(input), random);
  try {
    Value root = parse_yaml(input, "input");
    apply_override(root, any_assignment(root, random), test_registry());
    return to_yaml(root);
  } catch (const InputError&) {
    return change_text(target, std::move(input), random);
  }
}

}  // namespace flitsim
