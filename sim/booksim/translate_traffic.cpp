#include <algorithm>
#include <array>

#include "sim/booksim/syntax.h"
#include "sim/booksim/translate_pattern.h"

namespace flitsim::booksim {
namespace {

constexpr std::int64_t kLongestPacket = 1'000'000'000;
constexpr double kHighestRate = 1e9;

Value real(double value, const Value& from) { return derived(fmt::format("{:.12g}", value), from); }

/// One of BookSim's classes becomes one entry of the traffic. Its packets, or each of its four
/// kinds of request and reply, become a class of the router.
class ClassTranslator {
 public:
  ClassTranslator(const Settings& settings, std::size_t index, Mode mode, Value& router_classes)
      : settings_(settings), index_(index), mode_(mode), router_classes_(router_classes) {}

  void complete(Value& traffic) {
    const bool has_replies = read_flag(own("use_read_write"));
    if (has_replies) {
      add_replies(traffic);
    } else {
      add_sizes(traffic);
    }
    if (mode_ == Mode::batch) {
      add_batch(traffic, has_replies);
    } else {
      add_load(traffic);
    }
    // What a node receives in one cycle, it can act on in the next.
    if (has_replies || mode_ == Mode::batch) traffic.append("service", derived(1, own("traffic")));
  }

  /// After `complete`.
  double packet_rate() const { return read_real(own("injection_rate"), 0, kHighestRate) / unit(); }

 private:
  /// The `injection_rate` that is one packet in each cycle.
  double unit() const { return settings_.flag("injection_rate_uses_flits") ? nominal_flits_ : 1; }
  Value own(std::string_view key) const { return settings_.of_class(key, index_); }

  /// `kind` is such as "read_reply", or empty for a packet that may take any VC and any subnet.
  Value router_class(const std::string& kind = "") {
    Value made = Value::map(own("traffic").place());
    if (settings_["priority"].text() == "class") made.append("priority", own("class_priority"));
    if (!kind.empty()) {
      if (const Value vcs = vcs_of(kind); !vcs.is_null()) made.append("vcs", vcs);
      const std::int64_t subnets = settings_.integer("subnets", 1);
      const std::int64_t subnet = settings_.integer(kind + "_subnet", 0, subnets - 1);
      if (subnets > 1) made.append("link", derived(subnet, settings_[kind + "_subnet"]));
    }
    router_classes_.items().push_back(made);
    return derived(router_classes_.items().size() - 1, own("traffic"));
  }

  void add_sizes(Value& traffic) {
    const std::vector<Value> sizes = split_vector(own("packet_size"));
    const std::vector<Value> rates = split_vector(own("packet_size_rate"));
    Value weighted = Value::list({}, sizes.front().place());
    double total = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const Value& rate = rates[std::min(i, rates.size() - 1)];
      const auto weight = static_cast<double>(read_integer(rate, 0, kLongestPacket));
      flits_ += weight * static_cast<double>(read_integer(sizes[i], 1, kLongestPacket));
      total += weight;
      weighted.items().push_back(map_of(rate, {{"size", sizes[i]}, {"weight", rate}}));
    }
    if (total == 0) own("packet_size_rate").reject("at least one rate above 0");
    nominal_flits_ = flits_ /= total;
    traffic.append("size", sizes.size() == 1 ? sizes.front() : weighted);
    if (read_classes(settings_) > 1) traffic.append("class", router_class());
  }

  /// A negative end stands for that of the lower half of the VCs, or for replies the upper.
  Value vcs_of(const std::string& kind) const {
    // Its routing functions use the same VCs for every kind of packet.
    if (settings_["topology"].text() == "dragonflynew") return {};
    const std::int64_t vcs = settings_.integer("num_vcs", 1);
    const bool upper = kind.ends_with("reply");
    const auto end = [&](const std::string& key, std::int64_t usual) {
      const std::int64_t given = settings_.integer(key, -1);
      if (given >= vcs) {
        settings_[key].reject(fmt::format(
            "a VC below num_vcs = {}, or -1 to give requests and replies half each", vcs));
      }
      return derived(given < 0 ? usual : given, settings_[key]);
    };
    return Value::list({end(kind + "_begin_vc", upper ? vcs / 2 : 0),
                        end(kind + "_end_vc", (upper ? vcs : vcs / 2) - 1)});
  }

  void add_replies(Value& traffic) {
    // A batch is always half writes.
    const double writes = mode_ == Mode::batch ? 0.5 : read_real(own("write_fraction"), 0, 1);
    Value kinds = Value::list({}, own("use_read_write").place());
    std::int64_t all_four = 0;
    for (const std::string kind : {"read", "write"}) {
      const Value request = own(kind + "_request_size");
      const Value reply = own(kind + "_reply_size");
      const std::int64_t both =
          read_integer(request, 1, kLongestPacket) + read_integer(reply, 1, kLongestPacket);
      const double share = kind == "write" ? writes : 1 - writes;
      all_four += both;
      flits_ += share * static_cast<double>(both);
      if (share == 0) continue;
      kinds.items().push_back(map_of(request, {{"weight", real(share, request)},
                                               {"request_size", request},
                                               {"request_class", router_class(kind + "_request")},
                                               {"size", reply},
                                               {"class", router_class(kind + "_reply")}}));
    }
    const std::int64_t rounded_mean = all_four / 2;
    nominal_flits_ = static_cast<double>(rounded_mean);
    traffic.append("reply", kinds);
  }

  void add_load(Value& traffic) const {
    const Value given = own("injection_rate");
    const double packets = packet_rate();
    if (packets > 1)
      given.reject(fmt::format("at most {}, which is a packet in each cycle", unit()));
    traffic.append("load", real(packets * flits_, given));

    const Call process = split_call(own("injection_process"));
    if (choose(process.name, {"bernoulli", "on_off"}, "an injection process") == 1 && packets > 0) {
      traffic.append("injection", bursts(process, packets));
    }
  }

  /// Of the chances to turn on, to turn off and to send while on, the negative one follows from the
  /// other two and the rate.
  Value bursts(const Call& process, double rate) const {
    std::array<double, 3> chances{};
    const std::array keys{"burst_alpha", "burst_beta", "burst_r1"};
    for (std::size_t i = 0; i < keys.size(); ++i) {
      chances[i] =
          read_real(i < process.arguments.size() ? process.arguments[i] : settings_[keys[i]],
                    -kHighestRate, 1);
    }
    auto [on, off, sending] = chances;
    if (std::ranges::count_if(chances, [](double chance) { return chance < 0; }) != 1 ||
        (sending >= 0 && sending <= rate)) {
      throw InputError(
          process.name.place(),
          "exactly one of burst_alpha, burst_beta and burst_r1 must be negative, and a "
          "burst_r1 that is not must be above the packet rate");
    }
    if (on < 0) on = off * rate / (sending - rate);
    if (off < 0) off = on * (sending - rate) / rate;
    return component("markov", process.name,
                     {{"turn_on", real(on, process.name)}, {"turn_off", real(off, process.name)}});
  }

  void add_batch(Value& traffic, bool has_replies) const {
    if (index_ > 0) settings_["classes"].reject("1: a batch of several classes is not modelled");
    traffic.append("count", settings_["batch_size"]);
    traffic.append("batches", settings_["batch_count"]);
    if (has_replies) traffic.append("count_replies", derived(true, own("use_read_write")));
    if (settings_.integer("max_outstanding_requests", -kAnyInteger) > 0) {
      traffic.append("outstanding", settings_["max_outstanding_requests"]);
    }
  }

  const Settings& settings_;
  std::size_t index_;
  Mode mode_;
  Value& router_classes_;
  /// The mean flits that one packet causes, and those by which BookSim divides a rate in flits.
  double flits_ = 0;
  double nominal_flits_ = 0;
};

}  // namespace

void translate_traffic(const Settings& settings, std::uint32_t nodes, Translation& into) {
  Value router_classes = Value::list({}, settings["classes"].place());
  Value entries = Value::list({}, settings["traffic"].place());
  for (std::size_t index = 0; index < read_classes(settings); ++index) {
    Value traffic =
        translate_pattern(settings.of_class("traffic", index), settings, nodes, into.notes);
    ClassTranslator translator(settings, index, into.mode, router_classes);
    translator.complete(traffic);
    into.packet_rates.push_back(translator.packet_rate());
    entries.items().push_back(std::move(traffic));
  }
  Value& root = into.config.root;
  if (!router_classes.items().empty()) {
    root.find("router")->find("pipeline")->append("classes", router_classes);
  }
  root.append("traffic", entries.items().size() == 1 ? entries.items().front() : entries);
}

}  // namespace flitsim::booksim
