#include "traffic/injection/injection.h"

#include <utility>

#include "core/setting.h"

namespace flitsim {

std::unique_ptr<Injection> read_injection(Options& options, const Setting& setting) {
  auto built = setting.registry.build<Injection>(options[kInjection], setting);
  options.record(kInjection, std::move(built.used));
  return std::move(built.product);
}

}  // namespace flitsim
