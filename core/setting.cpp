#include "core/setting.h"

#include <algorithm>

#include "core/read.h"

namespace flitsim {

std::filesystem::path Setting::file(Options& options, const Option& option) const {
  std::filesystem::path path = read_path(options[option], directory);
  options.record(option, Value::scalar(path.string(), options[option].place()));
  if (std::ranges::find(findings.files, path) == findings.files.end())
    findings.files.push_back(path);
  return path;
}

}  // namespace flitsim
