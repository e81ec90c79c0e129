#include "tests/fuzz/mutate.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/topology/build.h"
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
constexpr auto kShares = std::to_array({"0.01", "0.2", "0.5", "0.9", "1", "1.5"});
constexpr auto kShapes = std::to_array(
    {"[3]", "[2, 2, 2]", "[[0, 1], [2, 3]]", "[3, 2, 1, 0]", "random", "snake", "{count: 1}",
     "{fraction: 0.2}", "{min: 1, max: 40}", "{size: 5, class: 1}", "{terminal: {th: 3, tw: 2}}",
     "{dim_0: {th: 0, tw: 0.3}}", "{global: {th: 9, tw: 3}}", "[{vcs: 0}, {vcs: 1, priority: 1}]",
     "[{src: 0, dst: 1, size: 900}, {src: 2, dst: 1, size: 700, after: [0]}]"});
constexpr auto kParts = std::to_array({"topology", "routing", "switching", "traffic", "traffic"});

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
  const auto kind = random() % 10;
  if (kind >= 8) {
    const auto [from, size] = any_run(other, "\n", random);
    const std::size_t line = kind == 8 ? any_run(text, "\n", random).first : text.size();
    return text.insert(line, other.substr(from, size) + '\n');
  }
  if (kind == 0) return text.replace(at, 1, 1, static_cast<char>(random()));
  if (kind == 1) return text.insert(at, 1, pick(kPunctuation, random));
  if (kind == 2) return text.erase(at, random() % 2 == 0 ? 1 : std::string::npos);
  const std::string_view ends = kind < 5 && random() % 2 == 0 ? "\n" : kPunctuation;
  const auto [start, length] = any_run(text, ends, random);
  if (kind >= 5) return text.replace(start, length, any_value(random));
  const auto [from, size] = any_run(other, ends, random);
  return text.replace(start, length, other, from, size);
}

/// The kind of component that an option takes. `owner` is the kind that has the option.
std::string_view kind_for(std::string_view option, std::string_view owner) {
  if (option == "name") return "program";
  if (option == "function") return "permutation";
  if (option.ends_with("allocator")) return "allocator";
  return option == "outer" || option == "inner" || option == "base" ? owner : option;
}

std::string any_component(std::string_view kind, Random& random);

std::string value_for(const Option& option, std::string_view owner, Random& random) {
  using Type = Option::Type;
  if (random() % 6 == 0) return any_value(random);
  if (option.type == Type::flag) return random() % 2 == 0 ? "true" : "false";
  if (option.type == Type::component) return any_component(kind_for(option.name, owner), random);
  if (option.type == Type::real) return pick(kShares, random);
  if (option.type == Type::text) {
    // The help names the choices.
    const std::string help(option.help);
    const auto [start, length] = any_run(help, " ,;:()", random);
    return help.substr(start, length);
  }
  const char* small = pick(kSmall, random);
  if (option.type == Type::any && random() % 2 == 0) return pick(kShapes, random);
  if (option.type != Type::list) return small;
  return random() % 2 == 0 ? fmt::format("[{}, {}]", small, pick(kSmall, random))
                           : pick(kShapes, random);
}

std::string any_component(std::string_view kind, Random& random) {
  const auto entries =
      std::ranges::equal_range(test_registry().entries(), kind, {}, &Registry::Entry::kind);
  if (entries.empty()) throw std::logic_error(fmt::format("no component is a {}", kind));
  const ComponentInfo& info = pick(std::span(entries), random).info;
  std::string spec = fmt::format("{{type: {}", info.name);
  for (const Option& option : info.options) {
    if (option.fallback != Option::kRequired && random() % 6 != 0) continue;
    spec += fmt::format(", {}: {}", option.name, value_for(option, kind, random));
  }
  return spec + "}";
}

std::string any_assignment(const Value& root, Random& random) {
  const auto assign = [&](std::string_view owner, std::span<const Option> options) {
    if (options.empty()) return fmt::format("seed={}", random());
    const Option& option = pick(options, random);
    return fmt::format("{}{}{}={}", owner, owner.empty() ? "" : ".", option.name,
                       value_for(option, owner, random));
  };
  const auto kind = random() % 8;
  if (kind == 0) return assign("topology", common_topology_options());
  if (kind < 4) {
    // Nothing that a run reads is in the last, `scale`.
    const auto& section = pick(std::span(key::kSections).first(key::kSections.size() - 1), random);
    return assign(section.name, section.keys);
  }
  const char* name = pick(kParts, random);
  const Value* spec = root.find(name);
  if (kind < 6 || spec == nullptr) return fmt::format("{}={}", name, any_component(name, random));
  return assign(name, test_registry().find(name, *spec).info.options);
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
