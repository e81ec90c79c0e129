#include "tests/switching/components.h"

#include <algorithm>
#include <array>

#include "core/setting.h"
#include "tests/switching/reference/reference.h"

namespace flitsim {
namespace {

template <class Product>
std::unique_ptr<Product> built_in(const std::string& name, const std::string& option = "",
                                  const std::string& value = "") {
  static const Registry kRegistry = [] {
    Registry registry;
    add_switching_components(registry);
    return registry;
  }();
  Value spec = Value::map();
  spec.append("type", Value::scalar(name));
  if (!option.empty()) spec.append(option, Value::scalar(value));
  TimeBase times;
  Findings findings;
  return kRegistry.build<Product>(spec, {kRegistry, times, findings}).product;
}

class AwaitsSome final : public SwitchingMode {
  std::int64_t room(std::int64_t flits) const override { return std::min<std::int64_t>(flits, 3); }
  std::int64_t awaited(std::int64_t flits) const override {
    return std::min<std::int64_t>(divide_up(flits, 2), 20);
  }
};

class Interleaved final : public SwitchingMode {
  std::int64_t room(std::int64_t flits) const override { return flits; }
};

class EmptyAtSource final : public FlowControl {
  std::int64_t room(const Hop& hop) const override { return hop.from ? hop.room : hop.buffer; }
};

}  // namespace

KnownAllocator::KnownAllocator(Scheme kind, int rounds, bool skipping)
    : scheme(kind), iterations(rounds), skips_idle(skipping) {
  const std::array kNames{"input_first", "output_first", "islip"};
  real = kind == Scheme::wavefront
             ? built_in<Allocator>("wavefront", "skip_idle", skipping ? "true" : "false")
             : built_in<Allocator>(kNames.at(static_cast<std::size_t>(kind)), "iterations",
                                   std::to_string(rounds));
}

const SwitchingMode* wormhole() {
  static const auto kMode = built_in<SwitchingMode>("wormhole");
  return kMode.get();
}

const SwitchingMode* cut_through() {
  static const auto kMode = built_in<SwitchingMode>("cut_through");
  return kMode.get();
}

const SwitchingMode* store_and_forward() {
  static const auto kMode = built_in<SwitchingMode>("store_and_forward");
  return kMode.get();
}

const SwitchingMode* circuit(bool acknowledged) {
  static const auto kPlain = built_in<SwitchingMode>("circuit");
  static const auto kAcknowledged = built_in<SwitchingMode>("circuit", "acknowledge", "true");
  return acknowledged ? kAcknowledged.get() : kPlain.get();
}

const SwitchingMode* awaits_some() {
  static const AwaitsSome kMode;
  return &kMode;
}

const SwitchingMode* interleaved_cut_through() {
  static const Interleaved kMode;
  return &kMode;
}

const FlowControl* credit_flow_control() {
  static const auto kControl = built_in<FlowControl>("credit");
  return kControl.get();
}

const FlowControl* empty_at_source() {
  static const EmptyAtSource kControl;
  return &kControl;
}

}  // namespace flitsim
