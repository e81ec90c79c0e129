#include "sim/output/trace_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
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

/// The text is written in pieces of this size, which stay in the cache.
constexpr std::size_t kPieceBytes = std::size_t{1} << 18U;
/// Of an event, apart from its names of unknown length: some twenty numbers, with their keys.
constexpr std::size_t kLongestEvent = 1024;
constexpr std::size_t kLongestNumber = 32;

/// A span of time as the viewer takes it.
struct Microseconds {
  Tick end;
  Tick start = {};
};

std::string json_text(const std::string& text) { return to_json(Field(text), -1); }

/// The digits of a number below 10^8, one in each byte with the first in the lowest. Each step
/// halves all the parts at once, by a multiplication in place of a division by 100 and by 10.
std::uint64_t eight_digits(std::uint64_t number) {
  const std::uint64_t fours = (number / 10000) | ((number % 10000) << 32U);
  const std::uint64_t hundreds = ((fours * 10486) >> 20U) & 0x7F0000007FU;
  const std::uint64_t twos = hundreds | ((fours - (100 * hundreds)) << 16U);
  const std::uint64_t tens = ((twos * 103) >> 10U) & 0xF000F000F000FU;
  return tens | ((twos - (10 * tens)) << 8U);
}

/// Appends to text that has room. A trace has millions of events, and this is several times quicker
/// than a format string.
class Cursor {
 public:
  Cursor(char* at, const Clock& clock)
      : at_(at),
        clock_(clock),
        is_whole_(clock.ticks_per_unit() == 1),
        in_cycles_(is_whole_ && !clock.physical()) {}

  char* end() const { return at_; }

  [[gnu::always_inline]] void put(std::string_view text) { at_ = std::ranges::copy(text, at_).out; }
  /// It does not branch on the length of a longer number, which a processor could not predict.
  [[gnu::always_inline]] void put(std::integral auto number) {
    constexpr std::uint64_t kZeros = 0x3030303030303030;
    const auto bits = static_cast<std::uint64_t>(number);
    if (bits < 10) {
      *at_++ = static_cast<char>('0' + bits);
      return;
    }
    if (std::endian::native != std::endian::little || bits >= 100'000'000) [[unlikely]] {
      at_ = std::to_chars(at_, at_ + kLongestNumber, number).ptr;
      return;
    }
    const std::uint64_t digits = eight_digits(bits);
    const unsigned zeros = static_cast<unsigned>(std::countr_zero(digits)) / 8;
    const std::uint64_t text = (digits + kZeros) >> (8 * zeros);
    std::memcpy(at_, &text, sizeof(text));
    at_ += sizeof(text) - zeros;
  }
  [[gnu::always_inline]] void put(Tick time) {
    is_whole_ ? put(time.count) : put(clock_.format(time));
  }
  [[gnu::always_inline]] void put(Microseconds span) {
    // Up to here a double holds every whole number of nanoseconds.
    constexpr Tick kExact{(std::int64_t{1} << 53U) / kNanosecondsPerMicrosecond};
    if (in_cycles_ && span.end <= kExact) {
      put((span.end - span.start).count);
    } else {
      at_ = Cursor(*this).put_nanoseconds(nanoseconds(span.end) - nanoseconds(span.start));
    }
  }

 private:
  /// On the viewer's clock, which counts whole nanoseconds.
  [[gnu::always_inline]] double nanoseconds(Tick time) const {
    return std::round(clock_.units(time) * (clock_.physical() ? 1 : kNanosecondsPerMicrosecond));
  }

  /// As microseconds. Printing a whole number is several times quicker than rounding a fraction.
  /// Called on a copy, which lets the original stay in registers. Returns the end.
  [[gnu::noinline]] char* put_nanoseconds(double time) {
    constexpr double kLargestWhole = 1e18;
    if (time > kLargestWhole) {
      put(fmt::format("{}", time / kNanosecondsPerMicrosecond));
      return at_;
    }
    const auto whole = static_cast<std::int64_t>(time);
    put(whole / kNanosecondsPerMicrosecond);
    const std::int64_t rest = whole % kNanosecondsPerMicrosecond;
    if (rest == 0) return at_;
    // A leading 1 keeps the zeros of the fraction, and the point then takes its place.
    char* point = at_;
    put(kNanosecondsPerMicrosecond + rest);
    *point = '.';
    return at_;
  }

  char* at_;
  const Clock& clock_;
  /// Whether a tick is the clock's unit, and whether that is a cycle.
  bool is_whole_;
  bool in_cycles_;
};

std::size_t unknown_length(const std::string& text) { return text.size(); }
std::size_t unknown_length(const auto& /*part*/) { return 0; }

}  // namespace

TraceFile::TraceFile(OutputFile& file, const Scenario& scenario)
    : scenario_(scenario),
      file_(file),
      trains_(scenario.topology().graph.channels()),
      text_(kPieceBytes),
      named_(scenario.topology().graph.vertices()) {
  file_.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
}

template <class... Parts>
[[gnu::always_inline]] inline void TraceFile::write_event(const Parts&... parts) {
  const std::size_t most = (kLongestEvent + ... + unknown_length(parts));
  if (pending_ + most > text_.size()) {
    flush();
    text_.resize(std::max(text_.size(), most));
  }
  Cursor cursor(&text_[pending_], scenario_.clock());
  if (events_++ > 0) cursor.put("},");
  cursor.put("\n{");
  (cursor.put(parts), ...);
  pending_ = static_cast<std::size_t>(cursor.end() - text_.data());
}

void TraceFile::flush() { file_.write({text_.data(), std::exchange(pending_, 0)}); }

inline void TraceFile::add(const Crossing& crossing) {
  Train& train = trains_[crossing.channel.index];
  if (train.flits == 0) {
    name_track(crossing.channel);
  } else if (!crossing.head && crossing.message == train.message && crossing.vc == train.vc &&
             crossing.start == train.end) {
    train.end = crossing.end;
    ++train.flits;
    return;
  } else {
    write(crossing.channel);
  }
  train = {crossing.message, crossing.start, crossing.end, 1, crossing.vc, train.process};
}

bool TraceFile::crossed(std::uint32_t thread, const Crossing& crossing) {
  return crossed_together(thread, {&crossing, 1});
}

bool TraceFile::crossed_together(std::uint32_t /*thread*/, std::span<const Crossing> crossings) {
  for (const Crossing& crossing : crossings) {
    if (!has_room()) return false;
    add(crossing);
  }
  return true;
}

void TraceFile::name_track(Channel channel) {
  const Topology& topology = scenario_.topology();
  const std::uint32_t id = trains_[channel.index].process = process(topology.graph.source(channel));
  write_event(fmt::format(R"("ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}})",
                          id, track(channel),
                          json_text("to " + describe(topology.graph.target(channel), topology))));
}

void TraceFile::measured(const MessageRecord& record) {
  if (!has_room()) return;
  const Message& message = record.message;
  // A node's messages overlap, which only asynchronous events may. A multicast's copies share an
  // id.
  const auto write_end = [&, id = process(message.source)](char phase, Tick time,
                                                           const auto&... rest) {
    write_event(R"("ph":")", std::string_view(&phase, 1),
                R"(","cat":"message","name":"messages","id2":{"local":")", message.id, ".",
                message.destination.index, R"("},"pid":)", id, R"(,"ts":)", Microseconds{time},
                rest...);
  };
  write_end('b', message.created, R"(,"args":{"message":)", message.id, R"(,"dst":)",
            message.destination.index, R"(,"size":)", message.size.count, R"(,"hops":)",
            record.hops, R"(,"latency":)", record.latency(), R"(,"model":)", record.model,
            R"(,"source_wait":)", record.source_wait, R"(,"blocked":)", record.blocked,
            R"(,"stalled":)", record.stalled, "}");
  write_end('e', record.delivered);
}

void TraceFile::write_counter(std::string_view name, std::optional<Vertex> router, Tick time,
                              double value) {
  // The whole network is a process, whose id follows those of the tracks.
  const std::uint32_t network = track(Channel{scenario_.topology().graph.channels()});
  if (!router && !std::exchange(named_network_, true)) {
    write_event(fmt::format(
        R"("ph":"M","name":"process_name","pid":{},"args":{{"name":"network"}})", network));
  }
  write_event(R"("ph":"C","name":)", json_text(std::string(name)), R"(,"pid":)",
              router ? process(*router) : network, R"(,"ts":)", Microseconds{time},
              R"(,"args":{"value":)", to_json(value), "}");
}

void TraceFile::finish(std::span<const ProbeResult> probes) {
  for (Channel channel; channel.index < trains_.size(); ++channel.index) {
    if (trains_[channel.index].flits > 0) write(channel);
  }
  for (const ProbeResult& result : probes) {
    result.probe->write_counters(std::bind_front(&TraceFile::write_counter, this));
  }
  flush();
  file_.write(events_ == 0 ? "\n]}\n" : "}\n]}\n");
}

bool TraceFile::has_room() {
  truncated_ = events_ >= kMostEvents;
  return !truncated_;
}

void TraceFile::write(Channel channel) {
  const Train train = trains_[channel.index];
  write_event(R"("ph":"X","cat":"flits","name":"message )", train.message, R"(","pid":)",
              train.process, R"(,"tid":)", track(channel), R"(,"ts":)", Microseconds{train.start},
              R"(,"dur":)", Microseconds{train.end, train.start}, R"(,"args":{"flits":)",
              train.flits, R"(,"vc":)", train.vc, R"(,"start":)", train.start, R"(,"end":)",
              train.end, "}");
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

}  // namespace flitsim
