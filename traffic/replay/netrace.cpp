// netrace's traces of a chip multiprocessor's packets: bzip2, little-endian, packed.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/endian/buffers.hpp>
#include <boost/iostreams/device/file.hpp>
#include <boost/iostreams/filter/bzip2.hpp>

#include "core/read.h"
#include "core/setting.h"
#include "core/topology/living.h"
#include "core/topology/topology.h"
#include "traffic/replay/replay.h"

namespace flitsim {
namespace {

constexpr Option kFile{"file", Option::Type::file, Option::kRequired, "the trace, a .tra.bz2"};
constexpr Option kDependencies{"dependencies", Option::Type::flag, "true",
                               "a packet waits for the packets that caused it"};
constexpr Option kRegion{"region", Option::Type::integer, Option::kOptional,
                         "play only this region, counted from 0; by default the whole trace"};

using U32 = boost::endian::little_uint32_buf_t;
using U64 = boost::endian::little_uint64_buf_t;

struct Header {
  U32 magic;
  U32 version;
  std::array<char, 30> name;
  std::uint8_t nodes;
  std::uint8_t padding;
  U64 cycles;
  U64 packets;
  U32 notes_bytes;
  U32 regions;
  U64 more_padding;
};
static_assert(sizeof(Header) == 72);

struct Region {
  /// From the first packet of the trace, in bytes.
  U64 offset;
  U64 cycles;
  U64 packets;
};
static_assert(sizeof(Region) == 24);

struct Packet {
  U64 cycle;
  U32 id;
  U32 address;
  std::uint8_t type;
  std::uint8_t source;
  std::uint8_t destination;
  std::uint8_t node_types;
  std::uint8_t dependants;
};
static_assert(sizeof(Packet) == 21);

constexpr std::uint32_t kMagic = 0x484A5455;
/// The bits of the float 1.0.
constexpr std::uint32_t kVersion = 0x3F800000;

/// A control packet, or one with a cache line. 0 for a type that does not exist.
std::int64_t bytes_of(int type) {
  constexpr std::array kControl = {1, 5, 13, 14, 15, 25, 27, 28, 29};
  constexpr std::array kData = {2, 3, 4, 6, 16, 30};
  if (std::ranges::binary_search(kControl, type)) return 8;
  return std::ranges::binary_search(kData, type) ? 72 : 0;
}

struct Source {
  std::filesystem::path file;
  std::int64_t word_bytes = 0;
  bool dependencies = true;
  /// Null for the whole trace.
  Value region;
};

class Packets final : public RecordStream {
 public:
  explicit Packets(const Source& source)
      : source_(source), file_(source.file.string(), std::ios::binary) {
    if (!read(header_) || header_.magic.value() != kMagic) {
      fail("this is not a whole netrace trace, compressed with bzip2");
    }
    if (header_.version.value() != kVersion) fail("only version 1.0 of netrace's format is known");
    packets_ = header_.packets.value();
    skip(header_.notes_bytes.value());
    if (source.region.is_null()) {
      skip(sizeof(Region) * header_.regions.value());
    } else {
      seek_region();
    }
  }

  std::uint32_t nodes() const { return header_.nodes; }

  const Record* next() override {
    if (read_ == packets_) {
      if (source_.region.is_null()) require_padding();
      return nullptr;
    }
    Packet packet{};
    require(packet);
    check(packet);
    record_.id = packet.id.value();
    record_.source = Node{packet.source};
    record_.destination = Node{packet.destination};
    record_.size = Words{divide_up(bytes_of(packet.type), source_.word_bytes)};
    last_cycle_ = packet.cycle.value();
    first_cycle_ = std::min(first_cycle_, last_cycle_);
    record_.at = {static_cast<std::int64_t>(last_cycle_ - first_cycle_)};
    record_.before.clear();
    for (int i = 0; i < packet.dependants; ++i) {
      U32 id{};
      require(id);
      if (id.value() <= record_.id) {
        fail(fmt::format("packet {} would be stuck: it waits for packet {}, which is not earlier",
                         id.value(), record_.id));
      }
      if (source_.dependencies) record_.before.push_back(id.value());
    }
    ++read_;
    return &record_;
  }

 private:
  /// The region's cycles are counted from its start.
  void seek_region() {
    const std::int64_t regions = header_.regions.value();
    if (regions == 0) throw InputError(source_.region.place(), "the trace has no regions");
    const std::int64_t chosen = read_integer(source_.region, 0, regions - 1);
    Region region{};
    for (std::int64_t i = 0; i <= chosen; ++i) {
      first_cycle_ += region.cycles.value();
      require(region);
    }
    skip(sizeof(Region) * (regions - 1 - chosen));
    skip(region.offset.value());
    packets_ = region.packets.value();
  }

  /// Nothing is read ahead, so that what follows the compressed data cannot spoil its last packets.
  bool read(char* bytes, std::size_t count) {
    const auto wanted = static_cast<std::streamsize>(count);
    try {
      return unpacker_.read(file_, bytes, wanted) == wanted;
    } catch (const boost::iostreams::bzip2_error& error) {
      // The bzip2 program too ignores what follows a whole stream and does not start another.
      damaged_ = error.error() != boost::iostreams::bzip2::data_error_magic;
      return false;
    }
  }

  template <class Bytes>
  bool read(Bytes& bytes) {
    return read(reinterpret_cast<char*>(&bytes), sizeof bytes);
  }

  void skip(std::uint64_t count) {
    std::array<char, 4096> block{};
    for (; count > 0; count -= std::min(count, block.size())) {
      if (!read(block.data(), std::min(count, block.size()))) fail_short();
    }
  }

  void require_padding() {
    char byte = 0;
    while (byte == 0 && read(byte)) {
    }
    if (byte != 0 || damaged_) fail("the trace is damaged after its last packet");
  }

  template <class Bytes>
  void require(Bytes& bytes) {
    if (!read(bytes)) fail_short();
  }

  [[noreturn]] void fail_short() const {
    fail(fmt::format("the trace is truncated or damaged: it breaks off after {} of its {} packets",
                     read_, packets_));
  }

  void check(const Packet& packet) const {
    const auto refuse = [&](const std::string& fault) {
      fail(fmt::format("packet {} {}", packet.id.value(), fault));
    };
    const std::uint64_t cycle = packet.cycle.value();
    if (bytes_of(packet.type) == 0) refuse(fmt::format("has the unknown type {}", packet.type));
    if (const auto node = std::max(packet.source, packet.destination); node >= nodes()) {
      refuse(fmt::format("names node {}, but the trace has {} nodes", node, nodes()));
    }
    if (cycle > static_cast<std::uint64_t>(kLastTick.count)) {
      refuse(fmt::format("is at cycle {}, past the limit of {} ticks", cycle, kLastTick.count));
    }
    if (read_ > 0 && (packet.id.value() <= record_.id || cycle < last_cycle_)) {
      refuse(fmt::format("follows packet {}, but ids must rise and cycles not fall", record_.id));
    }
  }

  [[noreturn]] void fail(const std::string& message) const {
    throw InputError({std::make_shared<const std::string>(source_.file.string())}, message);
  }

  const Source& source_;
  boost::iostreams::file_source file_;
  boost::iostreams::bzip2_decompressor unpacker_;
  bool damaged_ = false;
  Header header_{};
  std::uint64_t packets_ = 0;
  std::uint64_t first_cycle_ = 0;
  std::uint64_t last_cycle_ = 0;
  std::uint64_t read_ = 0;
  Record record_;
};

class Netrace final : public Replay {
 public:
  Netrace(Options& options, const Context& context)
      : Replay(context.topology.graph.nodes()),
        source_{context.setting.file(options, kFile), context.setting.framing.word_bytes,
                read_flag(options[kDependencies]), options[kRegion]} {
    Packets packets(source_);
    if (const std::uint32_t nodes = context.topology.graph.nodes(); packets.nodes() > nodes) {
      throw InputError(
          options.place(),
          fmt::format("the trace needs {} nodes, but the network has {}", packets.nodes(), nodes));
    }
    Duration last;
    while (const Record* record = packets.next()) {
      for (const Node end : {record->source, record->destination})
        require_living(end, context.topology, options.place());
      survey(*record);
      last = record->at;
    }
    context.setting.times.note(last);
  }

 protected:
  std::unique_ptr<RecordStream> open() const override { return std::make_unique<Packets>(source_); }

 private:
  Source source_;
};

}  // namespace

void register_netrace(Registry& registry) {
  registry.add<Traffic>(
      {"netrace", "a netrace packet trace, with its dependencies", {kFile, kDependencies, kRegion}},
      make_traffic<Netrace>);
}

}  // namespace flitsim
