#include "sim/sweep/journal.h"

#include <fmt/core.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "sim/output/output_file.h"

namespace flitsim {
namespace {

// A line is "CHECKSUM KEY JSON", and the checksum covers what follows it.
constexpr std::size_t kKeyAt = Digest::kLetters + 1;
constexpr std::size_t kJsonAt = 2 * kKeyAt;
constexpr std::string_view kExtension = ".log";

bool is_whole(std::string_view line) {
  return line.size() > kJsonAt && line.starts_with(Digest::of(line.substr(kKeyAt)).hex());
}

Digest key_of(const std::string& line) {
  constexpr std::size_t kHalf = Digest::kLetters / 2;
  return {std::stoull(line.substr(kKeyAt, kHalf), nullptr, 16),
          std::stoull(line.substr(kKeyAt + kHalf, kHalf), nullptr, 16)};
}

std::string unique_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{}", random(), random(), kExtension);
}

}  // namespace

Journal::Journal(std::filesystem::path directory) : directory_(std::move(directory)) {
  make_directory(directory_);
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory_, error)) {
    if (entry.path().extension() == kExtension) scan(entry.path());
  }
  if (error) {
    throw InputError(fmt::format("cannot read '{}': {}", directory_.string(), error.message()));
  }
}

void Journal::scan(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  Position position{files_.size(), 0};
  files_.push_back(file);
  for (std::string line; std::getline(in, line);) {
    if (is_whole(line)) positions_.emplace(key_of(line), position);
    position.offset += static_cast<std::streamoff>(line.size()) + 1;
  }
}

bool Journal::contains(const Digest& key) const {
  const std::scoped_lock lock(mutex_);
  return positions_.contains(key);
}

Field Journal::read(const Digest& key) const {
  std::unique_lock lock(mutex_);
  const Position position = positions_.at(key);
  const std::string file = files_[position.file].string();
  lock.unlock();

  std::ifstream in(file, std::ios::binary);
  std::string line;
  std::getline(in.seekg(position.offset), line);
  if (!is_whole(line)) {
    throw InputError(fmt::format("'{}' changed during the sweep; run it again", file));
  }
  return parse_json(std::string_view(line).substr(kJsonAt), file);
}

void Journal::add(const Digest& key, const Field& record) {
  const std::string body = key.hex() + ' ' + to_json(record, -1);
  const std::string line = Digest::of(body).hex() + ' ' + body + '\n';
  const std::scoped_lock lock(mutex_);
  if (!out_.is_open()) {
    files_.push_back(directory_ / unique_name());
    out_.open(files_.back(), std::ios::binary);
  }
  const Position position{files_.size() - 1, out_.tellp()};
  if (!(out_ << line << std::flush)) {
    throw InputError(fmt::format("cannot write '{}': {}", files_.back().string(),
                                 std::generic_category().message(errno)));
  }
  positions_.emplace(key, position);
}

}  // namespace flitsim
