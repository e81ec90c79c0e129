#include "sim/sweep/axis.h"

#include <fmt/core.h>

#include <algorithm>

#include "sim/config/search_keys.h"
#include "sim/sweep/automatic_curve.h"

namespace flitsim {
namespace {

bool is_auto(const Value* value) {
  return value != nullptr && value->is_scalar() && canonical_name(value->text()) == "auto";
}

bool is_range(const Value& spec) {
  return spec.find("from") != nullptr || spec.find("to") != nullptr ||
         spec.find("step") != nullptr || spec.find("factor") != nullptr;
}

Axis auto_load_axis(const Place& place) {
  Axis axis{std::string(kLoadAxis), Axis::Kind::auto_load, {}};
  for (const double share : kAutoShares) {
    axis.values.push_back(Value::scalar(fmt::format("{}", share), place));
  }
  return axis;
}

/// Refuses a key that describes the sweep itself.
void refuse_nested(const std::string& path, const Value& value, std::string_view within) {
  const std::string top = canonical_name(path.substr(0, path.find('.')));
  if (top == "sweep" || top == "cases" ||
      std::ranges::count(key::kSearchKeys, top, &Option::name) > 0) {
    throw InputError(value.place(), fmt::format("'{}' belongs at the top, not in {}", top, within));
  }
}

Axis read_cases(const Value& cases) {
  if (cases.entries().empty()) cases.reject("a map from each case's name to its settings");
  Axis axis{"case", Axis::Kind::cases, {}};
  for (const auto& [name, settings] : cases.entries()) {
    if (!settings.is_map() && !settings.is_null()) settings.reject("a map of settings");
    for (const auto& [key, value] : settings.entries()) refuse_nested(key, value, "a case");
    axis.names.push_back(name);
    axis.values.push_back(settings.is_null() ? Value::map(settings.place()) : settings);
  }
  return axis;
}

auto find_axis(std::vector<Axis>& axes, std::string_view key) {
  return std::ranges::find(axes, canonical_name(key),
                           [](const Axis& axis) { return canonical_name(axis.name); });
}

/// `traffic: {load: [...]}` means the same as `traffic.load: [...]`.
void add_axes(const Value& sweep, const std::string& prefix, std::vector<Axis>& axes) {
  for (const auto& [name, spec] : sweep.entries()) {
    const std::string key = prefix + name;
    if (!spec.entries().empty() && !is_range(spec)) {
      add_axes(spec, key + ".", axes);
      continue;
    }
    refuse_nested(key, spec, "a sweep");
    if (find_axis(axes, key) != axes.end()) {
      throw InputError(spec.place(), fmt::format("'{}' is swept twice", key));
    }
    const bool automatic = canonical_name(key) == kLoadAxis && is_auto(&spec);
    axes.push_back(automatic ? auto_load_axis(spec.place())
                             : Axis{key, Axis::Kind::key, read_axis_values(spec)});
  }
}

}  // namespace

std::vector<Axis> read_axes(const Value& root) {
  std::vector<Axis> axes;
  if (const Value* cases = root.find("cases"); cases != nullptr && !cases->is_null()) {
    axes.push_back(read_cases(*cases));
  }
  if (const Value* sweep = root.find("sweep"); sweep != nullptr && !sweep->is_null()) {
    if (!sweep->is_map()) sweep->reject("a map from keys to their values, such as {seed: [1, 2]}");
    add_axes(*sweep, "", axes);
  }
  const Value* traffic = root.find("traffic");
  const Value* load = traffic != nullptr ? traffic->find("load") : nullptr;
  if (is_auto(load) && find_axis(axes, kLoadAxis) == axes.end()) {
    axes.push_back(auto_load_axis(load->place()));
  }
  return axes;
}

}  // namespace flitsim
