#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace flitsim {

/// A 128-bit hash.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static constexpr std::size_t kLetters = 32;
  static Digest of(std::string_view bytes);
  std::string hex() const;

  friend auto operator<=>(const Digest&, const Digest&) = default;
};

/// The digests of files' contents. Each file is read once. Threads may share it.
class FileDigests {
 public:
  /// Throws an InputError if the file cannot be read, or has changed since it was.
  Digest of(const std::filesystem::path& file);

 private:
  struct Known {
    Digest digest;
    std::filesystem::file_time_type modified;
  };

  std::mutex mutex_;
  std::map<std::filesystem::path, Known> known_;
};

}  // namespace flitsim
