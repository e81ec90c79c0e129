// The closed forms of collectives, written here apart from those that the algorithms report.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "sim/validate/catalogue.h"

namespace flitsim {
namespace {

struct Family {
  const char* name;
  std::vector<Shape> shapes;
};

/// Whether messages cross one link each, so that the form holds under store-and-forward too.
enum class Reach : std::uint8_t { neighbors, further };

struct Form {
  std::vector<const char*> ops;
  const char* algorithm;
  Family family;
  Reach reach;
  std::string formula;
  /// The size is a multiple of p.
  bool divisible = false;
  Tolerance tolerance = {};
  /// If above 0, the algorithm's `chunks`. The size is then a multiple of that times `lanes`.
  int chunks = 0;
  int lanes = 1;
};

/// Roots, shifts and switching modes take turns, so that each meets each machine somewhere.
Claim collective_claim(const Form& form, const char* op) {
  Claim claim{.name = fmt::format("{}, {}, {}", op, form.algorithm, form.family.name),
              .formula = form.formula,
              .measure = field("completion.time"),
              .tolerance = form.tolerance};
  std::vector<const char*> modes{"cut_through", "wormhole"};
  if (form.reach == Reach::neighbors) modes.insert(modes.begin(), "store_and_forward");
  std::string algorithm = form.algorithm;
  if (form.chunks > 0) {
    algorithm = fmt::format("{{type: {}, chunks: {}{}}}", form.algorithm, form.chunks,
                            algorithm == "hierarchical" ? ", group_size: 3" : "");
  }
  int turn = 0;
  for (const Shape& shape : form.family.shapes) {
    for (Machine machine : machines()) {
      if (form.divisible) machine.m *= shape.nodes;
      machine.m *= std::max(form.chunks, 1) * form.lanes;
      for (const char* mode : modes) {
        const int root = (turn += 5) % shape.nodes;
        const int shift = 1 + (turn % (shape.nodes - 1));
        claim.trials.push_back(machine.trial(
            fmt::format("{}, switching: {}, traffic: {{type: collective, op: {}, algorithm: {}, "
                        "size: {}, root: {}, shift: {}}}",
                        shape.setting, mode, op, algorithm, machine.m, root, shift),
            {{"p", shape.nodes},
             {"q", shift},
             {"k", form.chunks},
             {"g", 3},
             {"gamma", std::countr_zero(static_cast<unsigned>(shift))}}));
      }
    }
  }
  return claim;
}

std::vector<Form> forms() {
  const Family rings{"ring", {Shape::ring(2), Shape::ring(7), Shape::ring(8)}};
  const Family even_rings{"even ring", {Shape::ring(2), Shape::ring(8)}};
  const Family odd_rings{"odd ring", {Shape::ring(3), Shape::ring(7)}};
  const Family tori{"torus", {Shape::torus(3), Shape::torus(4)}};
  const Family even_tori{"even torus", {Shape::torus(4), Shape::torus(6)}};
  const Family odd_tori{"odd torus", {Shape::torus(3), Shape::torus(5)}};
  const Family cubes{"hypercube", {Shape::hypercube(1), Shape::hypercube(3), Shape::hypercube(4)}};
  const Family chains{"ring or line", {Shape::line(8), Shape::ring(4), Shape::ring(16)}};
  const Family grids{"torus or mesh", {Shape::mesh(4), Shape::torus(4), Shape::torus(8)}};
  const Family trees{"switch tree", {Shape::binary_switch_tree(2), Shape::binary_switch_tree(4)}};
  const std::vector rooted{"broadcast", "reduce"};
  const std::vector personal{"scatter", "gather"};
  const std::vector gathers{"all_gather", "reduce_scatter"};
  constexpr const char* kDoubling = "recursive_doubling";
  constexpr Reach kNear = Reach::neighbors;
  constexpr Reach kFar = Reach::further;
  constexpr Tolerance kBound{.at_most = true};
  // clang-format off
  return {
      {{"broadcast"}, "neighbor", rings, kNear, "(ts + m*tw)*ceil(p/2) + th*floor(p/2)"},
      {{"reduce"}, "neighbor", even_rings, kNear, "(ts + th + m*tw)*p/2"},
      {{"reduce"}, "neighbor", odd_rings, kNear, "(ts + th + m*tw)*(p-1)/2 + m*tw"},
      {{"broadcast"}, "neighbor", tori, kNear,
       "2*(ts + m*tw)*ceil(sqrt(p)/2) + 2*th*floor(sqrt(p)/2)"},
      {{"reduce"}, "neighbor", even_tori, kNear, "(ts + th + m*tw)*sqrt(p)"},
      {{"reduce"}, "neighbor", odd_tori, kNear, "(ts + th + m*tw)*(sqrt(p)-1) + 2*m*tw"},
      {rooted, kDoubling, cubes, kNear, "(ts + th + m*tw)*log2(p)"},
      {rooted, kDoubling, chains, kFar, "(ts + m*tw)*log2(p) + th*(p-1)"},
      {rooted, kDoubling, grids, kFar, "(ts + m*tw)*log2(p) + 2*th*(sqrt(p)-1)"},
      {rooted, kDoubling, trees, kFar, "(ts + m*tw + th*(log2(p)+1))*log2(p)"},
      {gathers, "ring", rings, kNear, "(ts + th + m*tw)*(p-1)"},
      {gathers, "rows_columns", tori, kNear, "2*(ts + th)*(sqrt(p)-1) + m*tw*(p-1)"},
      {gathers, kDoubling, cubes, kNear, "(ts + th)*log2(p) + m*tw*(p-1)"},
      {{"all_reduce", "scan"}, kDoubling, cubes, kNear, "(ts + th + m*tw)*log2(p)"},
      {{"barrier"}, kDoubling, cubes, kNear, "(ts + th + tw)*log2(p)"},
      {{"all_reduce"}, "ring", rings, kNear, "2*(p-1)*(ts + th + tw*ceil(m/p))"},
      {{"all_reduce"}, "rabenseifner", cubes, kNear,
       "2*(ts + th)*log2(p) + 2*m*tw*(p-1)/p", true},
      {personal, kDoubling, cubes, kNear, "(ts + th)*log2(p) + m*tw*(p-1)"},
      {personal, kDoubling, chains, kFar, "ts*log2(p) + (th + m*tw)*(p-1)"},
      {personal, kDoubling, grids, kFar, "ts*log2(p) + m*tw*(p-1) + 2*th*(sqrt(p)-1)"},
      {{"all_to_all"}, "ring", rings, kNear, "(ts + th + m*tw*p/2)*(p-1)"},
      {{"all_to_all"}, "rows_columns", tori, kNear, "(2*(ts + th) + m*tw*p)*(sqrt(p)-1)"},
      {{"all_to_all"}, kDoubling, cubes, kNear, "(ts + th + m*tw*p/2)*log2(p)"},
      {{"all_to_all"}, "pairwise", cubes, kFar, "(ts + m*tw)*(p-1) + th*p*log2(p)/2"},
      {{"shift"}, "neighbor", rings, kNear, "(ts + th + m*tw)*min(q, p-q)"},
      {{"shift"}, "neighbor", tori, kNear, "(ts + th + m*tw)*(sqrt(p)+1)", false, kBound},
      {{"shift"}, "gray_code", cubes, kNear, "(ts + th + m*tw)*(2*log2(p)-1)", false, kBound},
      {{"shift"}, "direct", cubes, kFar, "ts + m*tw + th*(log2(p) - gamma)"},
  };
  // clang-format on
}

/// The algorithms that cut their data into k chunks. Groups have g ranks.
std::vector<Form> forms_in_chunks() {
  const auto one_switch = [](int nodes) {
    return Shape{fmt::format("topology: {{type: crossbar, nodes: {}}}", nodes), nodes};
  };
  const auto all_ports = [](Shape shape) {
    shape.setting += ", router: {ports: all}";
    return shape;
  };
  const auto complete = [&](int nodes) {
    return all_ports({fmt::format("topology: {{type: complete, nodes: {}}}", nodes), nodes});
  };
  const Family six{"crossbar", {one_switch(6)}};
  const Family seven{"crossbar", {one_switch(7)}};
  const Family rings{"ring, all ports", {all_ports(Shape::ring(5))}};
  const Family tori{"torus, all ports", {all_ports(Shape::torus(3))}};
  const Family full_tree{"complete, all ports", {complete(7)}};
  const Family eight{"complete, all ports", {complete(8)}};
  // The time until a message of `words` has left through a link, and so many `more` like it.
  const auto in_a_row = [](std::string_view more, std::string_view words) {
    return fmt::format("ts + {1}*tw + ({0})*max(ts, {1}*tw)", more, words);
  };
  const auto two_levels = [&](std::string_view across, std::string_view within) {
    return fmt::format("{} + {} + 4*th", in_a_row("p/g-2", across), in_a_row("g-2", within));
  };
  const std::vector gathers{"all_gather", "reduce_scatter"};
  constexpr Reach kNear = Reach::neighbors;
  constexpr Reach kFar = Reach::further;
  // clang-format off
  return {
      {{"broadcast", "scatter", "all_gather", "reduce_scatter", "all_to_all"}, "direct", six, kFar,
       in_a_row("k*(p-1)-1", "m/k") + " + 2*th", false, {}, 2},
      {{"gather", "reduce"}, "direct", six, kFar, "ts + 2*th + m*tw*(p-1)", false, {}, 1},
      {{"all_reduce"}, "direct", six, kFar, "2*(" + in_a_row("p-2", "m/p") + " + 2*th)", true, {}, 1},
      {gathers, "hierarchical", six, kFar, two_levels("m", "m*p/g"), false, {}, 1},
      {{"all_to_all"}, "hierarchical", six, kFar, two_levels("m*g", "m*p/g"), false, {}, 1},
      {{"all_reduce"}, "hierarchical", six, kFar, "2*(" + two_levels("m/p", "m/g") + ")", true, {}, 1},
      {{"broadcast", "reduce"}, "multi_ring", rings, kNear,
       "(p-1)*(ts + th + m*tw/(2*k)) + (k-1)*max(ts, m*tw/(2*k))", false, {}, 3, 2},
      {gathers, "multi_ring", rings, kNear,
       "ts + th + m*tw/(2*k) + (k-1)*max(ts, m*tw/(2*k)) + (p-2)*max(ts + th + m*tw/(2*k), k*ts, m*tw/2)",
       false, {}, 2, 2},
      {{"all_reduce"}, "multi_ring", rings, kNear, "2*(p-1)*(ts + th + m*tw/(2*p))", true, {}, 1, 2},
      {gathers, "multi_ring", tori, kNear, "2*(ts + th)*(sqrt(p)-1) + m*tw*(p-1)/4", false, {}, 1, 4},
      {{"all_reduce"}, "multi_ring", tori, kNear,
       "4*(ts + th)*(sqrt(p)-1) + m*tw*(p-1)/(2*p)", true, {}, 1, 4},
      {{"broadcast"}, "binary_tree", seven, kFar,
       "(log2(p+1)-1)*(ts + 2*th + m*tw/k) + (log2(p+1) + 2*k - 3)*max(ts, m*tw/k)", false, {}, 3},
      {{"broadcast", "reduce"}, "binary_tree", full_tree, kNear,
       "(log2(p+1)-1)*(ts + th + m*tw/k) + (k-1)*max(ts, m*tw/k)", false, {}, 3},
      {{"all_reduce"}, "binary_tree", full_tree, kNear,
       "2*(log2(p+1)-1)*(ts + th + m*tw/k) + (k-1)*max(ts, m*tw/k)", false, {}, 3},
      {{"broadcast"}, "binomial_tree", eight, kNear,
       "log2(p)*(ts + th + m*tw/k) + (k-1)*max(ts, m*tw/k)", false, {}, 3},
      {{"all_reduce"}, "double_binary_tree", eight, kNear,
       "2*log2(p)*(ts + th + m*tw/2) + ts*(log2(p)-1)", false, {}, 1, 2},
  };
  // clang-format on
}

}  // namespace

std::vector<Claim> collective_claims() {
  std::vector<Claim> claims;
  for (const auto table : {forms, forms_in_chunks}) {
    for (const Form& form : table()) {
      for (const char* op : form.ops) claims.push_back(collective_claim(form, op));
    }
  }
  return claims;
}

}  // namespace flitsim
