#include "core/registry.h"
#include "sim/energy/cost_table.h"

namespace flitsim {
namespace {

// Neither DSENT nor Noxim has links between dies. This is the hop across an interposer, of up to
// 5 mm, in MuchiSim's src/configs/param_energy.h.
constexpr std::string_view kDieToDieEnergy = "0.5pJ/bit";

// Least-squares fits to what DSENT 0.91 (MIT licence; ext/dsent of gem5) reports for its own
// router.cfg and electrical-link.cfg at 1 GHz. docs/energy.md gives the ranges and the errors.
constexpr CostTable kDsent45{
    .buffer_write = "bits*(0.0136 + 0.0015*vcs*depth)",
    .buffer_read = "bits*(0.00701 + 0.00161*vcs*depth)",
    .crossbar_traversal = "bits*(0.00285 + 0.00275*ports)",
    .arbitration = "0.00632*vcs^2 + 0.00409*ports^2",
    .link_traversal = "0.0404*bits*length",
    .die_to_die = kDieToDieEnergy,
    .clock_cycle = "0.126 + 0.00125*bits*ports",
    .buffer_leakage = "bits*(0.00316 + 0.00238*vcs*depth)",
    .crossbar_leakage = "bits*ports*(0.00099 + 0.000651*ports)",
    .allocator_leakage = "ports*(0.00195*ports^2 + 0.00199*vcs^2)",
    .link_leakage = "0.000433*wires*max(1, length/2)",
    .buffer_area = "bits*(9.85e-6 + 8.08e-6*vcs*depth)",
    .crossbar_area = "bits^2*ports*(5.09e-8 + 4.33e-8*ports) + 4.24e-5*ports^2",
    .allocator_area = "ports*(6.34e-6*ports^2 + 6.4e-6*vcs^2)",
    .link_area = "0.00032*wires*length"};

constexpr CostTable kDsent22{
    .buffer_write = "bits*(0.00366 + 0.000392*vcs*depth)",
    .buffer_read = "bits*(0.00189 + 0.000396*vcs*depth)",
    .crossbar_traversal = "bits*(0.000887 + 0.000665*ports)",
    .arbitration = "0.00158*vcs^2 + 0.00105*ports^2",
    .link_traversal = "0.0236*bits*length",
    .die_to_die = kDieToDieEnergy,
    .clock_cycle = "0.0334 + 0.000412*bits*ports",
    .buffer_leakage = "bits*(0.00224 + 0.00175*vcs*depth)",
    .crossbar_leakage = "bits*ports*(0.00073 + 0.000483*ports)",
    .allocator_leakage = "ports*(0.00125*ports^2 + 0.00127*vcs^2)",
    .link_leakage = "0.000241*wires*max(1, length/2)",
    .buffer_area = "bits*(2.36e-6 + 1.94e-6*vcs*depth)",
    .crossbar_area = "bits^2*ports*(1.23e-8 + 1.09e-8*ports) + 9.68e-6*ports^2",
    .allocator_area = "ports*(1.52e-6*ports^2 + 1.54e-6*vcs^2)",
    .link_area = "0.00032*wires*length"};

// Through the rows of Noxim's bin/power.yaml for 64 bits, depths of 4 and 8, 5 ports and 1 mm. It
// has no other radix, so the growth with ports is that of a matrix crossbar.
constexpr CostTable kNoxim{.buffer_write = "bits/64*(0.92 + 0.145*depth)",
                           .buffer_read = "bits/64*(0.48 + 0.1375*depth)",
                           .crossbar_traversal = "0.4*bits/64*ports/5",
                           .allocation = "0.06",
                           .link_traversal = "0.0488*bits*length",
                           .die_to_die = kDieToDieEnergy,
                           .buffer_leakage = "vcs*bits/64*(1.05 + 0.8575*depth)",
                           .crossbar_leakage = "1.49*bits/64*(ports/5)^2",
                           .allocator_leakage = "0.12",
                           .link_leakage = "0.00048*wires"};

}  // namespace

void register_cost_tables(Registry& registry) {
  const auto add = [&](std::string_view name, std::string_view help, const CostTable& table) {
    registry.add<Costs>({name, help, cost_options(table)}, price_network);
  };
  add("dsent_45nm", "fitted to DSENT 0.91 at 45 nm", kDsent45);
  add("dsent_22nm", "fitted to DSENT 0.91 at 22 nm", kDsent22);
  add("noxim", "scaled from Noxim's table, which has no clock and no areas", kNoxim);
  add("custom", "your own costs, and the default type; what is not given costs nothing", {});
}

}  // namespace flitsim
