#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/read.h"

namespace flitsim::booksim {

/// Every key of BookSim 2, with its default until a file or an argument sets it.
class Settings {
 public:
  /// Each argument is a file, or a `key=value` if it has '='. They apply from left to right.
  explicit Settings(std::span<const std::string> arguments);

  const Value& operator[](std::string_view key) const;
  std::int64_t integer(std::string_view key, std::int64_t least,
                       std::int64_t most = kAnyInteger) const {
    return read_integer((*this)[key], least, most);
  }
  bool flag(std::string_view key) const { return read_flag((*this)[key]); }
  /// A class's item of a vector, whose last item stands for all later classes.
  Value of_class(std::string_view key, std::size_t traffic_class) const;
  /// A file that a key names: where BookSim would look, or else beside the file that names it.
  std::filesystem::path file(std::string_view key) const;

  /// Throws an InputError for the first key that asks for something which is not modelled.
  void refuse_unmodelled() const;
  /// Says which of the keys that were given change nothing.
  std::vector<std::string> notes() const;

 private:
  struct Entry {
    Value value;
    bool given = false;
    std::filesystem::path directory;
  };

  const Entry& entry(std::string_view key) const;
  void assign(const Value& value, const std::filesystem::path& directory);

  std::map<std::string, Entry, std::less<>> entries_;
};

/// The position of the value among `names`. Otherwise throws an InputError that lists them.
std::size_t choose(const Value& value, const std::vector<std::string>& names,
                   std::string_view what);

}  // namespace flitsim::booksim
