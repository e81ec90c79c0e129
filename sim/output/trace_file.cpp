#include "sim/output/trace_file.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstring>
#include <functional>
#include <utility>

#include "sim/fields/field.h"

namespace flitsim {
namespace {

constexpr int kNanosecondsPerMicrosecond = 1000;

/// A time as the viewer takes it.
struct Microseconds {
  double nanoseconds = 0;
};

std::string json_text(const std::string& text) { return to_json(Field(text), -1); }

}  // namespace

/// The members of an event that holds no text of unknown length. A trace has millions, and a buffer
/// that cannot grow is several times quicker to fill than a format string.
class TraceFile::Numbers {
 public:
  explicit Numbers(const Clock& clock) : clock_(clock) {}

  /// The text is valid until the next call.
  template <class... Parts>
  std::string_view join(const Parts&... parts) {
    char* end = text_.data();
    ((end = put(end, parts)), ...);
    return {text_.data(), end};
  }

 private:
  static constexpr std::size_t kLongestNumber = 32;
  /// Some twenty numbers, with their names.
  static constexpr std::size_t kLongestEvent = 1024;

  static char* put(char* at, std::string_view text) {
    std::memcpy(at, text.data(), text.size());
    return at + text.size();
  }
  static char* put(char* at, std::integral auto number) {
    return std::to_chars(at, at + kLongestNumber, number).ptr;
  }
  char* put(char* at, Tick time) const {
    return clock_.ticks_per_unit() == 1 ? put(at, time.count) : put(at, clock_.format(time));
  }
  /// Printing a whole number is several times quicker than rounding a fraction.
  static char* put(char* at, Microseconds time) {
    constexpr double kLargestWhole = 1e18;
    if (time.nanoseconds > kLargestWhole) {
      return put(at, fmt::format("{}", time.nanoseconds / kNanosecondsPerMicrosecond));
    }
    const auto whole = static_cast<std::int64_t>(time.nanoseconds);
    char* point = put(at, whole / kNanosecondsPerMicrosecond);
    const std::int64_t rest = whole % kNanosecondsPerMicrosecond;
    if (rest == 0) return point;
    // A leading 1 keeps the zeros of the fraction, and the point then takes its place.
    char* end = put(point, kNanosecondsPerMicrosecond + rest);
    *point = '.';
    return end;
  }

  const Clock& clock_;
  std::array<char, kLongestEvent> text_;
};

TraceFile::TraceFile(OutputFile& file, const Scenario& scenario)
    : scenario_(scenario),
      file_(file),
      trains_(scenario.topology().graph.channels()),
      named_(scenario.topology().graph.vertices()) {
  file_.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
}

bool TraceFile::crossed(std::uint32_t /*thread*/, const Crossing& crossing) {
  if (!has_room()) return false;
  std::unique_ptr<Train>& last = trains_[crossing.channel.index];
  const bool is_new = last == nullptr;
  if (is_new) last = std::make_unique<Train>(Train{crossing, crossing.end});
  Train& train = *last;
  if (is_new) {
    const Topology& topology = scenario_.topology();
    const Vertex target = topology.graph.target(crossing.channel);
    train.process = process(topology.graph.source(crossing.channel));
    write_event(fmt::format(
        R"("ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}})", train.process,
        track(crossing.channel), json_text("to " + describe(target, topology))));
  } else if (!crossing.head && crossing.message == train.first.message &&
             crossing.vc == train.first.vc && crossing.start == train.end) {
    train.end = crossing.end;
    ++train.flits;
  } else {
    write(train);
    train = {crossing, crossing.end, train.process};
  }
  return true;
}

void TraceFile::measured(const MessageRecord& record) {
  if (!has_room()) return;
  const Message& message = record.message;
  // A node's messages overlap, which only asynchronous events may. A multicast's copies share an
  // id.
  Numbers both(scenario_.clock());
  const std::string_view common =
      both.join(R"("cat":"message","name":"messages","id2":{"local":")", message.id, ".",
                message.destination.index, R"("},"pid":)", process(message.source), R"(,"ts":)");
  Numbers members(scenario_.clock());
  write_event(members.join(
      R"("ph":"b",)", common, Microseconds{nanoseconds(message.created)}, R"(,"args":{"message":)",
      message.id, R"(,"dst":)", message.destination.index, R"(,"size":)", message.size.count,
      R"(,"hops":)", record.hops, R"(,"latency":)", record.latency(), R"(,"model":)", record.model,
      R"(,"source_wait":)", record.source_wait, R"(,"blocked":)", record.blocked, R"(,"stalled":)",
      record.stalled, "}"));
  write_event(members.join(R"("ph":"e",)", common, Microseconds{nanoseconds(record.delivered)}));
}

void TraceFile::write_counter(std::string_view name, std::optional<Vertex> router, Tick time,
                              double value) {
  // The whole network is a process, whose id follows those of the tracks.
  const std::uint32_t network = track(Channel{scenario_.topology().graph.channels()});
  if (!router && !std::exchange(named_network_, true)) {
    write_event(fmt::format(
        R"("ph":"M","name":"process_name","pid":{},"args":{{"name":"network"}})", network));
  }
  write_event(fmt::format(R"("ph":"C","name":{},"pid":{},"ts":{},"args":{{"value":{}}})",
                          json_text(std::string(name)), router ? process(*router) : network,
                          Numbers(scenario_.clock()).join(Microseconds{nanoseconds(time)}),
                          to_json(value)));
}

void TraceFile::finish(std::span<const ProbeResult> probes) {
  for (const std::unique_ptr<Train>& train : trains_) {
    if (train != nullptr) write(*train);
  }
  for (const ProbeResult& result : probes) {
    result.probe->write_counters(std::bind_front(&TraceFile::write_counter, this));
  }
  file_.write(events_ == 0 ? "\n]}\n" : "}\n]}\n");
}

bool TraceFile::has_room() {
  truncated_ = events_ >= kMostEvents;
  return !truncated_;
}

void TraceFile::write(const Train& train) {
  const Crossing& first = train.first;
  const double start = nanoseconds(first.start);
  Numbers members(scenario_.clock());
  write_event(members.join(
      R"("ph":"X","cat":"flits","name":"message )", first.message, R"(","pid":)", train.process,
      R"(,"tid":)", track(first.channel), R"(,"ts":)", Microseconds{start}, R"(,"dur":)",
      Microseconds{nanoseconds(train.end) - start}, R"(,"args":{"flits":)", train.flits,
      R"(,"vc":)", first.vc, R"(,"start":)", first.start, R"(,"end":)", train.end, "}"));
}

void TraceFile::write_event(std::string_view members) {
  constexpr std::string_view kBetween = "},\n{";
  file_.write(events_++ == 0 ? kBetween.substr(2) : kBetween);
  file_.write(members);
}

std::uint32_t TraceFile::process(Vertex vertex) {
  // Viewers keep id 0 for the idle task.
  const std::uint32_t id = vertex.index + 1;
  if (!named_[vertex.index]) {
    named_[vertex.index] = true;
    const Topology& topology = scenario_.topology();
    const char* kind = topology.graph.is_node(vertex) ? "node " : "switch ";
    write_event(fmt::format(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":{}}})", id,
                            json_text(kind + describe(vertex, topology))));
  }
  return id;
}

std::uint32_t TraceFile::track(Channel channel) const {
  return scenario_.topology().graph.vertices() + channel.index + 1;
}

double TraceFile::nanoseconds(Tick time) const {
  const Clock& clock = scenario_.clock();
  return std::round(clock.units(time) * (clock.physical() ? 1 : kNanosecondsPerMicrosecond));
}

}  // namespace flitsim
