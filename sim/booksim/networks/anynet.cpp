#include "sim/booksim/networks/anynet.h"

#include <fmt/core.h>

#include <sstream>

#include "core/read.h"
#include "sim/booksim/syntax.h"

namespace flitsim::booksim {
namespace {

constexpr std::int64_t kLongestLink = 1'000'000'000;

class Reader {
 public:
  void read_line(const std::string& line, const Place& place) {
    words_.clear();
    std::istringstream stream(line.substr(0, line.find("//")));
    for (std::string word; stream >> word;) words_.push_back(Value::scalar(word, place));
    if (words_.empty()) return;
    next_ = 0;
    const End head = read_end();
    while (next_ < words_.size()) {
      const End other = read_end();
      const bool has_length =
          next_ < words_.size() &&
          std::isalpha(static_cast<unsigned char>(words_[next_].text()[0])) == 0;
      join(head, other, has_length ? read_integer(words_[next_++], 1, kLongestLink) : 1, place);
    }
  }

  Anynet finish(const Place& place) {
    if (terminals_.empty())
      throw InputError(place, "expected lines such as 'router 0 node 0 router 1'");
    Anynet net;
    for (auto& router : routers_) router.second = net.routers++;
    for (const auto& [node, terminal] : terminals_) {
      if (node != net.terminals.size()) {
        throw InputError(place,
                         fmt::format("nodes are numbered from 0 without gaps, but node {} is "
                                     "on no router",
                                     net.terminals.size()));
      }
      net.terminals.push_back({routers_[terminal.router], terminal.length});
    }
    for (const auto& [ends, length] : lengths_) {
      net.lengths[{routers_[ends.first], routers_[ends.second]}] = length;
    }
    return net;
  }

 private:
  struct End {
    bool is_node = false;
    std::uint32_t number = 0;
  };

  End read_end() {
    const Value& kind = words_[next_++];
    const bool is_node = read_choice(kind, {"router", "node"}) == 1;
    if (next_ == words_.size()) {
      throw InputError(kind.place(), fmt::format("expected a number after '{}'", kind.text()));
    }
    const auto number = static_cast<std::uint32_t>(
        read_integer(words_[next_++], 0, std::numeric_limits<std::int32_t>::max()));
    if (!is_node) routers_[number];
    return {is_node, number};
  }

  /// A length between routers is that of the way from the line's own.
  void join(End head, End other, std::int64_t length, const Place& place) {
    if (head.is_node && other.is_node) throw InputError(place, "a node can only be on a router");
    if (!head.is_node && !other.is_node) {
      if (head.number == other.number) throw InputError(place, "a router cannot link to itself");
      lengths_[{head.number, other.number}] = length;
      lengths_.emplace(std::pair(other.number, head.number), 1);
      return;
    }
    if (head.is_node) std::swap(head, other);
    Terminal& terminal = terminals_.emplace(other.number, Terminal{head.number}).first->second;
    if (terminal.router != head.number) {
      throw InputError(
          place, fmt::format("node {} is already on router {}", other.number, terminal.router));
    }
    terminal.length = length;
  }

  std::vector<Value> words_;
  std::size_t next_ = 0;
  /// All by the numbers in the file.
  std::map<std::uint32_t, std::uint32_t> routers_;
  std::map<std::uint32_t, Terminal> terminals_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> lengths_;
};

}  // namespace

Anynet read_anynet(const std::filesystem::path& file) {
  const Place whole{std::make_shared<const std::string>(file.string())};
  std::istringstream lines(read_text_file(file, whole));
  Reader reader;
  Place place = whole;
  for (std::string line; std::getline(lines, line);) {
    ++place.line;
    reader.read_line(line, place);
  }
  return reader.finish(whole);
}

}  // namespace flitsim::booksim
