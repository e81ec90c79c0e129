#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <vector>

#include "sim/fields/field.h"
#include "sim/sweep/digest.h"

namespace flitsim {

/// The finished work of a sweep, kept in a directory under the digest of what it depends on.
///
/// Each process appends to a file of its own, so shards need no locks, even over NFS. A record is
/// one line with a checksum, so one that a kill cut short is simply not there. Only the records'
/// positions are held in memory. Threads may share it.
class Journal {
 public:
  /// Makes the directory if need be, and finds the records in it.
  explicit Journal(std::filesystem::path directory);

  bool contains(const Digest& key) const;
  /// The journal contains the key.
  Field read(const Digest& key) const;
  /// Once this returns, the record outlives the process. Throws an InputError if it cannot.
  void add(const Digest& key, const Field& record);

 private:
  struct Position {
    std::size_t file = 0;
    std::streamoff offset = 0;
  };

  void scan(const std::filesystem::path& file);

  std::filesystem::path directory_;
  std::vector<std::filesystem::path> files_;
  std::map<Digest, Position> positions_;
  /// The last of `files_`, from the first `add` on.
  std::ofstream out_;
  mutable std::mutex mutex_;
};

}  // namespace flitsim
