#include "sim/booksim/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <stdexcept>

#include "sim/booksim/syntax.h"

namespace flitsim::booksim {
namespace {

// Each list is of `key=default`, or of bare keys.

constexpr std::string_view kModelled =
    "topology=torus k=8 n=2 c=1 x=8 y=8 xr=1 yr=1 use_noc_latency=1 network_file "
    "routing_function=none num_vcs=16 vc_buf_size=8 buf_size=-1 wait_for_tail_credit=0 "
    "hold_switch_for_packet=0 speculative=0 input_speedup=1 output_speedup=1 internal_speedup=1 "
    "routing_delay=1 vc_alloc_delay=1 sw_alloc_delay=1 st_prepare_delay=0 st_final_delay=1 "
    "credit_delay=0 vc_allocator=islip sw_allocator=islip priority=none class_priority=0 "
    "classes=1 traffic=uniform perm_seed=0 injection_rate=0.1 injection_rate_uses_flits=0 "
    "packet_size=1 packet_size_rate=1 injection_process=bernoulli burst_alpha=0.5 burst_beta=0.5 "
    "burst_r1=-1 use_read_write=0 write_fraction=0.5 "
    "read_request_size=1 read_request_begin_vc=0 read_request_end_vc=5 "
    "write_request_size=1 write_request_begin_vc=2 write_request_end_vc=7 "
    "read_reply_size=1 read_reply_begin_vc=8 read_reply_end_vc=13 "
    "write_reply_size=1 write_reply_begin_vc=10 write_reply_end_vc=15 "
    "sim_type=latency warmup_periods=3 sample_period=1000 max_samples=10 latency_thres=500 "
    "batch_size=1000 batch_count=1 max_outstanding_requests=0 sim_count=1 measure_stats=1 "
    "warmup_thres=0.05 acc_warmup_thres=0.05 stopping_thres=0.05 acc_stopping_thres=0.05 "
    "include_queuing=1 seed=0 print_csv_results=0 output_buffer_size=-1 vc_priority_donation=0 "
    "subnets=1 read_request_subnet=0 read_reply_subnet=0 write_request_subnet=0 "
    "write_reply_subnet=0 vc_busy_when_full=0";

/// Modelled at their defaults only; those of the second list matter only with speculation.
constexpr std::string_view kFixed =
    "router=iq noq=0 buffer_policy=private vc_prioritize_empty=0 "
    "vc_shuffle_requests=0";
constexpr std::string_view kFixedForSpeculation =
    "spec_check_elig=1 spec_check_cred=1 spec_mask_by_reqs=0 spec_sw_allocator=prio";

struct Skipped {
  std::string_view keys;
  std::string_view reason;
};
constexpr std::array<Skipped, 5> kSkipped{{
    {"alloc_iters=1 arb_type=round_robin",
     "BookSim's input-queued router does not read it either; iterations are written as islip(2)"},
    {"link_failures=0 fail_seed", "in BookSim only planar_adapt looks at failed links"},
    {"channel_file in_ports out_ports output_delay vct private_bufs private_buf_size "
     "private_buf_start_vc private_buf_end_vc max_held_slots feedback_aging_scale feedback_offset "
     "reorder flit_timing split_packets deadlock_warn_timeout",
     "it has no effect on this router and network"},
    {"pair_stats=0 print_activity=0 viewer_trace=0 watch_file watch_flits watch_packets "
     "watch_transactions watch_out stats_out injected_flits_out received_flits_out "
     "stored_flits_out sent_flits_out outstanding_credits_out ejected_flits_out "
     "active_packets_out used_credits_out free_credits_out max_credits_out sent_packets_out",
     "that output is not written"},
    {"sim_power=0 power_output_file tech_file channel_width channel_sweep",
     "power is not estimated"},
}};

struct Declared {
  std::string key;
  std::string fallback;
};

std::vector<Declared> declared_in(std::string_view list) {
  std::vector<Declared> keys;
  std::istringstream words{std::string(list)};
  for (std::string text; words >> text;) {
    const std::size_t equals = text.find('=');
    keys.push_back({text.substr(0, equals), equals == text.npos ? "" : text.substr(equals + 1)});
  }
  return keys;
}

Place place_of(std::string source, int line = 0) {
  return {std::make_shared<const std::string>(std::move(source)), line};
}

}  // namespace

Settings::Settings(std::span<const std::string> arguments) {
  std::vector lists{kModelled, kFixed, kFixedForSpeculation};
  for (const Skipped& skipped : kSkipped) lists.push_back(skipped.keys);
  Place place = place_of("BookSim's default");
  for (const std::string_view list : lists) {
    for (const auto& [key, fallback] : declared_in(list)) {
      place.key = key;
      entries_[key].value = Value::scalar(fallback, place);
    }
  }
  for (const std::string& argument : arguments) {
    const bool is_file = argument.find('=') == std::string::npos;
    const Place start = is_file ? place_of(argument, 1) : place_of("argument");
    const std::string text = is_file ? read_text_file(argument, place_of(argument)) : argument;
    for (const Value& value : parse_statements(text, start)) {
      assign(value, is_file ? std::filesystem::path(argument).parent_path() : "");
    }
  }
}

void Settings::assign(const Value& value, const std::filesystem::path& directory) {
  const auto found = entries_.find(value.place().key);
  if (found == entries_.end()) {
    std::vector<std::string> keys;
    keys.reserve(entries_.size());
    for (const auto& known : entries_) keys.push_back(known.first);
    // All the keys would fill a screen.
    const std::string hint = suggest(value.place().key, keys);
    const std::size_t end = hint.find('?');
    throw InputError(value.place(), "BookSim 2 has no such key" +
                                        (end == hint.npos ? "" : "; " + hint.substr(0, end + 1)));
  }
  found->second = {value, true, directory};
}

const Settings::Entry& Settings::entry(std::string_view key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) throw std::logic_error("undeclared key " + std::string(key));
  return found->second;
}

const Value& Settings::operator[](std::string_view key) const { return entry(key).value; }

Value Settings::of_class(std::string_view key, std::size_t traffic_class) const {
  const std::vector<Value> items = split_vector((*this)[key]);
  return items[std::min(traffic_class, items.size() - 1)];
}

std::filesystem::path Settings::file(std::string_view key) const {
  const Entry& named = entry(key);
  if (!named.given) throw InputError(fmt::format("this config needs the key '{}'", key));
  std::error_code error;
  return read_path(named.value, std::filesystem::exists(named.value.text(), error)
                                    ? std::filesystem::current_path()
                                    : std::filesystem::current_path() / named.directory);
}

void Settings::refuse_unmodelled() const {
  for (const std::string_view list : {kFixed, kFixedForSpeculation}) {
    if (list == kFixedForSpeculation && !flag("speculative")) continue;
    for (const auto& [key, fallback] : declared_in(list)) {
      const Value& value = (*this)[key];
      if (value.text() == fallback) continue;
      throw InputError(value.place(),
                       fmt::format("{} would change the results and is not modelled; only {} is",
                                   value.show(), fallback));
    }
  }
}

std::vector<std::string> Settings::notes() const {
  std::vector<std::string> notes;
  for (const Skipped& skipped : kSkipped) {
    std::string keys;
    for (const auto& [key, fallback] : declared_in(skipped.keys)) {
      if ((*this)[key].text() != fallback) keys += (keys.empty() ? "" : ", ") + key;
    }
    if (!keys.empty()) notes.push_back(fmt::format("skipped {}: {}", keys, skipped.reason));
  }
  return notes;
}

std::size_t choose(const Value& value, const std::vector<std::string>& names,
                   std::string_view what) {
  const auto found = std::ranges::find(names, value.text());
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  throw InputError(value.place(), fmt::format("'{}' is not {} that is modelled; {}", value.show(),
                                              what, suggest(value.text(), names)));
}

}  // namespace flitsim::booksim
