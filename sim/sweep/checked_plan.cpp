#include "sim/sweep/checked_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "sim/experiment/experiment.h"
#include "sim/sweep/workers.h"

namespace flitsim {
namespace {

constexpr std::size_t kLongestSettingList = 16;
constexpr std::size_t kMostRemarks = 10;

/// The part of the given settings that corresponds to a key of the used ones.
const Value* given_part(const Value* given, std::string_view key) {
  if (given == nullptr || (given->is_scalar() && key == "type")) return given;
  const Value* part = given->find(key);
  return part != nullptr && !part->is_null() ? part : nullptr;
}

using SettingVisitor = std::function<void(const std::string& key, const Value& used, bool given)>;

void visit_settings(const Value& used, const Value* given, const std::string& key,
                    const SettingVisitor& visit) {
  const std::string prefix = key.empty() ? key : key + ".";
  const std::vector<Value>& items = used.items();
  if (used.is_map()) {
    for (const auto& [name, part] : used.entries()) {
      visit_settings(part, given_part(given, name), prefix + name, visit);
    }
  } else if (items.size() > kLongestSettingList) {
    return;
  } else if (key == "traffic") {
    for (std::size_t i = 0; i < items.size(); ++i) {
      const bool listed = given != nullptr && i < given->items().size();
      visit_settings(items[i], listed ? &given->items()[i] : given, prefix + std::to_string(i),
                     visit);
    }
  } else {
    visit(key, used, given != nullptr);
  }
}

/// Appends text from which the value could be rebuilt, so no two values give the same.
void spell(const Value& value, std::string& out) {
  out += fmt::format("{} {} {}:", static_cast<int>(value.shape()), value.text().size(),
                     value.items().size() + value.entries().size());
  out += value.text();
  for (const Value& item : value.items()) spell(item, out);
  for (const auto& [key, item] : value.entries()) {
    out += fmt::format("{}:{}", key.size(), key);
    spell(item, out);
  }
}

bool gives_vcs(const Config& config) {
  return given_part(given_part(&config.root, "router"), "vcs") != nullptr;
}

void remark(const std::set<std::string>& remarks,
            const std::function<void(std::string_view)>& say) {
  std::size_t said = 0;
  for (const std::string& text : remarks) {
    if (said++ == kMostRemarks) {
      say(fmt::format("and {} more", remarks.size() - kMostRemarks));
      return;
    }
    say(text);
  }
}

}  // namespace

CheckedPlan::CheckedPlan(SweepPlan plan, int jobs, Log& log)
    : plan_(std::move(plan)), program_(files_.of("/proc/self/exe")), keys_(plan_.size()) {
  std::vector<int> default_vcs(plan_.size());
  for_each_index(plan_.size(), jobs, "checking", log, [&](std::size_t point) {
    default_vcs[point] = check(point, plan_.config(point));
  });

  const auto too_few = [&](int vcs) { return vcs != 0 && vcs < most_vcs_; };
  if (std::ranges::any_of(default_vcs, too_few)) {
    fair_vcs_ = most_vcs_;
    notes_.insert(
        fmt::format("for a fair comparison, router.vcs is {} wherever it is not given: "
                    "the most that any point needs",
                    fair_vcs_));
    for_each_index(plan_.size(), jobs, "checking", log, [&](std::size_t point) {
      if (default_vcs[point] != 0) check(point, config(point));
    });
  }
  remark(notes_, [&](std::string_view text) { log.note(text); });
  remark(warnings_, [&](std::string_view text) { log.warn(text); });
}

int CheckedPlan::check(std::size_t point, const Config& config) try {
  const Scenario scenario(config, plan_.registry());
  const std::vector<std::string> warnings = check_before_run(scenario);

  std::string identity = program_.hex();
  for (const auto& file : scenario.findings().files) identity += files_.of(file).hex();
  spell(scenario.used(), identity);
  keys_[point] = Digest::of(identity);

  const bool vcs_given = gives_vcs(config);
  const int vcs = vcs_given ? scenario.routing().vc_classes() : scenario.network().vcs;
  const std::uint64_t memory = estimate_memory(scenario.network());
  const std::scoped_lock lock(mutex_);
  most_vcs_ = std::max(most_vcs_, vcs);
  memory_ = std::max(memory_, memory);
  notes_.insert(scenario.findings().notes.begin(), scenario.findings().notes.end());
  warnings_.insert(warnings.begin(), warnings.end());
  visit_settings(scenario.used(), &config.root, "",
                 [&](const std::string& key, const Value& /*used*/, bool given) {
                   if (!given) defaults_.insert(key);
                 });
  return vcs_given ? 0 : vcs;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}\n  at the point {}", error.what(), plan_.describe(point)));
}

Config CheckedPlan::made_fair(Config settings) const {
  if (adds_vcs() && !gives_vcs(settings)) {
    merge_at(settings.root, "router.vcs", Value::scalar(std::to_string(fair_vcs_)),
             plan_.registry());
  }
  return settings;
}

Digest CheckedPlan::key(std::size_t point) const {
  const std::optional<double> share = plan_.load_share(point);
  const std::string load = share ? fmt::format("{} of {}", *share, curve_key(point).hex()) : "";
  return Digest::of(keys_[point].hex() + load);
}

void CheckedPlan::require_same_files(const Scenario& scenario) const {
  for (const auto& file : scenario.findings().files) files_.of(file);
}

Field flat_settings(const Value& settings) {
  Field flat = Field::object();
  visit_settings(settings, nullptr, "", [&](const std::string& key, const Value& used, bool) {
    flat.set(key, used.is_list() ? Field(flow_text(used)) : Field::settings(used));
  });
  return flat;
}

}  // namespace flitsim
