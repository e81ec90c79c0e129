#include "traffic/pattern/transactions.h"

#include <algorithm>

#include "core/read.h"
#include "core/setting.h"

namespace flitsim {
namespace {

constexpr std::int64_t kMostClasses = 4096;
constexpr std::int64_t kMostBatches = 1'000'000;

constexpr Option kReplySize{"size", Option::Type::any, "1", "the reply's words"};
constexpr Option kRequestSize{"request_size", Option::Type::any, Option::kOptional,
                              "by default the traffic's size"};
constexpr Option kRequestClass{"request_class", Option::Type::integer, Option::kOptional,
                               "by default the traffic's class"};
constexpr Option kWeight{"weight", Option::Type::real, "1", "how often it occurs"};

Transactions::Kind read_kind(const Value& given, Transactions::Leg request,
                             const Framing& framing) {
  if (!given.is_map()) return {request, {{Sizes(given, framing), request.traffic_class}}};
  const Options options(given,
                        std::array{kReplySize, kTrafficClass, kRequestSize, kRequestClass, kWeight},
                        "a reply");
  const auto class_in = [&, usual = request.traffic_class](const Option& option) {
    return options.has(option) ? read_traffic_class(options[option]) : usual;
  };
  if (options.has(kRequestSize)) request.sizes = Sizes(options[kRequestSize], framing);
  request.traffic_class = class_in(kRequestClass);
  return {request,
          {{Sizes(options[kReplySize], framing), class_in(kTrafficClass)}},
          read_real(options[kWeight], 0, 1e18)};
}

std::vector<Transactions::Kind> read_kinds(const Value& given, const Transactions::Leg& request,
                                           const Framing& framing) {
  if (given.is_null()) return {{request}};
  std::vector<Transactions::Kind> kinds;
  double total = 0;
  for (const Value& item : given.is_list() ? given.items() : std::vector{given}) {
    total += kinds.emplace_back(read_kind(item, request, framing)).share;
  }
  if (total == 0) given.reject("at least one reply with a weight above 0");
  for (Transactions::Kind& kind : kinds) kind.share /= total;
  return kinds;
}

}  // namespace

std::uint32_t read_traffic_class(const Value& value) {
  return value.is_null() ? 0 : static_cast<std::uint32_t>(read_integer(value, 0, kMostClasses - 1));
}

bool Transactions::are_wanted(const Options& options) {
  return std::ranges::any_of(kTransactionOptions,
                             [&](const Option& option) { return options.has(option); });
}

Transactions::Transactions(const Options& options, const Leg& request, bool finite,
                           const Setting& setting)
    : kinds_(read_kinds(options[kReply], request, setting.framing)),
      outstanding_(options.has(kOutstanding) ? read_integer(options[kOutstanding], 1)
                                             : kAnyInteger),
      flit_(setting.framing.flit) {
  for (const Option& option : {kBatches, kCountReplies}) {
    if (options.has(option) && !finite) {
      throw InputError(options[option].place(), "this needs 'count' in place of 'load'");
    }
  }
  if (options.has(kBatches)) batches_ = read_integer(options[kBatches], 1, kMostBatches);
  if (options.has(kCountReplies)) counts_replies_ = read_flag(options[kCountReplies]);
  if (options.has(kService)) service_ = read_time(options[kService], setting.times);
}

double Transactions::request_words() const {
  double words = 0;
  for (const Kind& kind : kinds_) words += kind.share * kind.request.sizes.mean_on_wire();
  return words;
}

double Transactions::reply_words() const {
  double words = 0;
  for (const Kind& kind : kinds_) {
    if (kind.reply) words += kind.share * kind.reply->sizes.mean_on_wire();
  }
  return words;
}

SizeMoments Transactions::moments() const {
  SizeMoments total{request_words() + reply_words()};
  for (const Kind& kind : kinds_) {
    const SizeMoments there = kind.request.sizes.moments();
    const SizeMoments back = kind.reply ? kind.reply->sizes.moments() : SizeMoments{};
    total.second += kind.share * (there.second + back.second);
    total.fourth += kind.share * (there.fourth + back.fourth);
  }
  return total;
}

bool Transactions::throttles() const { return outstanding_ != kAnyInteger; }

Words Transactions::largest_message() const {
  Words largest;
  for (const Leg& leg : legs()) largest = std::max(largest, leg.sizes.largest());
  return largest;
}

std::uint32_t Transactions::classes() const {
  return std::ranges::max(legs(), {}, &Leg::traffic_class).traffic_class + 1;
}

std::vector<Transactions::Leg> Transactions::legs() const {
  std::vector<Leg> all;
  for (const Kind& kind : kinds_) {
    all.push_back(kind.request);
    if (kind.reply) all.push_back(*kind.reply);
  }
  return all;
}

}  // namespace flitsim
