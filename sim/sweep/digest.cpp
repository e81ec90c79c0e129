#include "sim/sweep/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>
#include <memory>

#include "core/error.h"

namespace flitsim {
namespace {

constexpr std::size_t kChunk = std::size_t{1} << 16U;

Digest digest_of_file(const std::filesystem::path& file) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       &XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::ifstream in(file, std::ios::binary);
  std::string chunk(kChunk, '\0');
  while (in.read(chunk.data(), kChunk) || in.gcount() > 0) {
    XXH3_128bits_update(state.get(), chunk.data(), static_cast<std::size_t>(in.gcount()));
  }
  if (!in.eof()) throw InputError(fmt::format("cannot read '{}'", file.string()));
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return {hash.high64, hash.low64};
}

}  // namespace

Digest Digest::of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest FileDigests::of(const std::filesystem::path& file) {
  // A file that has vanished has no time, and so counts as changed.
  std::error_code missing;
  const auto modified = std::filesystem::last_write_time(file, missing);
  const std::scoped_lock lock(mutex_);
  auto found = known_.find(file);
  if (found == known_.end())
    found = known_.emplace(file, Known{digest_of_file(file), modified}).first;
  if (found->second.modified != modified) {
    throw InputError(fmt::format("'{}' changed during the sweep; run it again", file.string()));
  }
  return found->second.digest;
}

}  // namespace flitsim
