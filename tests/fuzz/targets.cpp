#include "tests/fuzz/targets.h"

#include <algorithm>
#include <array>
#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "core/read.h"
#include "sim/booksim/translation.h"
#include "sim/fit/free_key.h"
#include "sim/fit/measurements.h"
#include "sim/model/expression.h"
#include "sim/output/log.h"
#include "sim/scale/curves.h"
#include "sim/sweep/checked_plan.h"
#include "sim/sweep/condition.h"
#include "sim/sweep/plan.h"
#include "tests/fuzz/short_run.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

constexpr std::size_t kLongestRefusal = 2000;

/// The files under configs/ whose path holds `part`.
std::vector<std::string> examples(std::string_view part, std::vector<std::string> texts = {}) {
  const fs::path root = FLITSIM_SOURCE_DIR "/configs";
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    const std::string name = entry.path().lexically_relative(root).string();
    if (!entry.is_regular_file() || name.find(part) == std::string::npos) continue;
    std::ostringstream text;
    text << std::ifstream(entry.path()).rdbuf();
    texts.push_back(text.str());
  }
  std::ranges::sort(texts);
  return texts;
}

/// Reads the text as each kind of quantity, of which one must fit.
void read_quantity(const std::string& text) {
  const Value value = Value::scalar(text, {.decimal_comma = text.find(',') != std::string::npos});
  const Framing framing;
  int fits = 0;
  const auto attempt = [&](auto read) {
    try {
      read();
      ++fits;
    } catch (const InputError&) {
      return;
    }
  };
  const auto show = [](auto read) {
    TimeBase times;
    const Duration time = read(times);
    times.clock().format(times.clock().ticks(time));
  };
  attempt([&] { read_integer(value, -kAnyInteger); });
  attempt([&] { read_real(value, -1, 1); });
  attempt([&] { read_flits(value, framing); });
  attempt([&] { show([&](TimeBase& times) { return read_time(value, times); }); });
  attempt([&] { show([&](TimeBase& times) { return read_bandwidth(value, framing, times); }); });
  if (fits == 0) value.reject("a quantity");
}

/// flitsim writes users' values, but only under keys of its own.
Value with_plain_keys(Value value) {
  for (Value& item : value.items()) item = with_plain_keys(std::move(item));
  if (!value.is_map()) return value;
  Value map = Value::map();
  for (const Value::Entry& entry : value.entries()) {
    map.append("key" + std::to_string(map.entries().size()), with_plain_keys(entry.value));
  }
  return map;
}

void read_yaml(const std::string& text) {
  const std::string written = to_yaml(with_plain_keys(parse_yaml(text, "input")));
  try {
    parse_yaml(written, "output");
  } catch (const InputError& error) {
    throw std::logic_error("what was written does not read back: "s + error.what());
  }
}

void read_sweep(const std::string& text) {
  const Config config{parse_yaml(text, "input")};
  const SweepPlan plan(config, read_axes(config.root), test_registry());
  for (const std::size_t point : {std::size_t{0}, plan.size() - 1}) {
    plan.describe(point);
    plan.config(point);
  }
}

/// The input is the keys that make a sweep a search. Each point is built, and none is run.
void read_search(const std::string& text) {
  static const Config kBase{
      parse_yaml("topology: {type: ring, nodes: 4}\ntraffic: {type: uniform, load: 0.1}\n"
                 "sweep: {router.vcs: [1, 2]}",
                 "config")};
  const Value keys = parse_yaml(text, "input");
  if (!keys.is_map()) keys.reject("a map");
  std::ostringstream remarks;
  Log log(remarks, false);
  const CheckedPlan plan({kBase, read_axes(kBase.root), test_registry()}, DesignSearch::read(keys),
                         1, log);
  plan.costs(plan.kept().front());
}

void read_scale(const std::string& text) {
  const Value root = parse_yaml(text, "input");
  if (!root.is_map()) root.reject("a map");
  plan_curves({root}, test_registry());
}

void read_formula(const std::string& text) {
  Expression(Value::scalar(text), {"l", "m"})({{"l", 3}, {"m", 16}});
}

void read_condition(const std::string& text) {
  Field facts = Field::object();
  facts.set("router.vcs", 2);
  facts.set("routing", "xy");
  facts.set("cost.buffer_bytes", 4096);
  Condition condition(Value::scalar(text));
  condition.holds(facts);
  condition.require_known_names();
}

/// The first row is then simulated.
void run_measurements(const std::string& text) {
  static const Sandbox folder;
  static const Config kBase{
      parse_yaml("topology: {type: complete, nodes: 4}\ntiming: {th: 1us, bandwidth: 4GB/s}\n"
                 "traffic: {type: collective, op: all_gather, size: 8}",
                 "config")};
  const Measurements table = read_measurements(folder.write("input", text), kBase);
  run_briefly(table.rows.front().applied_to(kBase, test_registry()));
}

/// The input is the argument of `fit --free`. The config is then simulated as a fit would start it.
void run_free_keys(const std::string& text) {
  static const Config kBase{parse_yaml(
      "topology: {type: complete, nodes: 4}\ntraffic: {type: uniform, count: 1}\n"
      "timing: {th: 1us, bandwidth: 4GB/s, protocols: [{up_to: 64B, ts: 1us}, {ts: 2us}]}",
      "config")};
  static const Measurements kTable{{{.time = 3000}}, true};
  Config config = kBase;
  // No argument can hold a NUL.
  const std::string argument = text.substr(0, text.find('\0'));
  for (const FreeKey& key : read_free_keys({argument}, {}, config, kTable, test_registry())) {
    key.text(1, 3);
  }
  run_briefly(config);
}

void run_costs(const std::string& text) {
  run_with_file(
      "topology: {type: ring, nodes: 4}\ntraffic: {type: uniform, count: 1}\nenergy: {file: input}",
      "input", text);
}

void run_extending(const std::string& text) {
  run_with_file("extends: input.yaml\ntraffic: {type: collective, op: all_reduce, size: 64}",
                "input.yaml", text);
}

/// Each line is an argument of `--set`.
void run_overrides(const std::string& text) {
  static const Value kBase = parse_yaml(
      "topology: {type: ring, nodes: 4}\ntraffic: {type: messages, list: [{src: 0, dst: 2}]}",
      "config");
  Config config{kBase};
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    apply_override(config.root, line, test_registry());
  }
  run_briefly(config);
}

void run_traffic(const std::string& type, const std::string& content) {
  run_with_file("topology: {type: mesh, dims: [3, 2]}\ntraffic: {file: input, type: " + type + "}",
                "input", content);
}

/// The input is the trace before compression, or few changes would get past the checksum.
void run_netrace(const std::string& trace) {
  std::string packed;
  boost::iostreams::filtering_ostream out;
  out.push(boost::iostreams::bzip2_compressor(1));
  out.push(boost::iostreams::back_inserter(packed));
  out << trace;
  out.reset();
  run_traffic("netrace", packed);
}

/// Four nodes and two packets, of which the second waits for the first.
std::string netrace_seed() {
  const auto bytes = [](char low, std::size_t size) { return low + std::string(size - 1, '\0'); };
  return "UTJH\0\0\x80\x3f"s + bytes('n', 30) + bytes(4, 2) + bytes(9, 8) + bytes(2, 8) +
         bytes(0, 16) + bytes(5, 8) + bytes(0, 8) + "\2\0\3\0\1"s + bytes(1, 4) + bytes(6, 8) +
         bytes(1, 8) + "\1\3\0\0\0"s;
}

void run_graph(const std::string& file, const std::string& content) {
  run_with_file(
      "traffic: {type: uniform, count: 2, size: 3}\ntopology: {type: graph, file: " + file + "}",
      file, content);
}

void run_routes(const std::string& type, const std::string& content) {
  run_with_file(
      "topology: {type: mesh, dims: [4, 2]}\nrouter: {vcs: 2}\n"
      "traffic: {type: messages, list: [{src: 0, dst: 5, size: 20}, {src: 1, dst: 3}]}\n"
      "routing: {file: input, type: " +
          type + "}",
      "input", content);
}

void run_booksim(const std::string& text, const std::string& anynet) {
  static const Sandbox folder;
  folder.write("anynet", anynet);
  const std::array arguments{folder.write("input", text)};
  run_briefly(booksim::translate(booksim::Settings(arguments)).config);
}

/// Most examples run for too long to reach their results here, so some of these are smaller.
std::vector<std::string> configs() {
  std::vector<std::string> small;
  for (const char* network :
       {"{type: torus, dims: [4, 2]}", "{type: mesh, dims: [2, 2]}\nrouter: {pipeline: {}, vcs: 2}",
        "{type: hypercube, dimension: 3}", "{type: fat_tree, arity: 2, levels: 2}"}) {
    for (const char* traffic :
         {"{type: uniform, load: 0.4, size: 3}\nrun: {warmup: 9, measure: 30}",
          "{type: uniform, count: 4, size: 50}", "{type: collective, op: all_reduce, size: 64}",
          "{type: program, name: bitonic_sort, n: 16}"}) {
      small.push_back("topology: "s + network + "\ntraffic: " + traffic + '\n');
    }
  }
  return examples(".yaml", small);
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
std::vector<std::string> booksim_configs() {
  return {
      "topology = mesh; k = 3; n = 2; // a comment\nrouting_function = dor;\nnum_vcs = 2;\n"
      "vc_buf_size = 4;\npacket_size = 3;\ntraffic = tornado;\ninjection_rate = 0.1;\n",
      "topology = torus;\nk = 4;\nn = 1;\nrouting_function = dim_order;\nnum_vcs = 4;\n"
      "classes = 2;\ntraffic = {uniform,hotspot({0,1})};\npacket_size = {1,2};\n"
      "priority = class;\nclass_priority = {1,0};\npacket_size_rate = {{1},{2}};\n",
      "topology = fly;\nk = 2;\nn = 2;\nrouting_function = dest_tag;\nsim_type = batch;\n"
      "batch_size = 5;\nuse_read_write = 1;\nrouting_delay = 1;\ncredit_delay = 2;\n"
      "batch_count = 2;\nmax_outstanding_requests = 2;\nwrite_fraction = 0.3;\n"
      "read_reply_size = 4;\nread_reply_end_vc = 9;\n",
      "topology = cmesh;\nk = 2;\nn = 2;\nc = 4;\nx = 2;\ny = 2;\nxr = 2;\nyr = 2;\nnum_vcs = 2;\n"
      "routing_function = xy_yx;\ntraffic = randperm(3);\nspeculative = 1;\nbuf_size = 8;\n",
      "topology = flatfly;\nk = 2;\nn = 2;\nc = 1;\nx = 2;\ny = 2;\nxr = 1;\nyr = 1;\nnum_vcs = "
      "4;\n"
      "routing_function = ugal;\ntraffic = background({1});\nsw_allocator = islip(2);\n"
      "internal_speedup = 1.5;\nsim_type = throughput;\nsample_period = 10;\nmax_samples = 2;\n",
      "topology = dragonflynew;\nk = 1;\nn = 1;\nnum_vcs = 3;\nrouting_function = min;\n"
      "traffic = bad_dragon;\ninjection_process = on_off(0.2,0.3);\ninput_speedup = 2;\n"
      "vc_allocator = wavefront;\nwait_for_tail_credit = 1;\nst_final_delay = 2;\n",
      "topology = fattree;\nk = 2;\nn = 2;\nnum_vcs = 1;\nrouting_function = anca;\n"
      "traffic = diagonal;\nhold_switch_for_packet = 1;\ninjection_rate_uses_flits = 1;\n"
      "warmup_periods = 1;\nvc_alloc_delay = 2;\noutput_speedup = 2;\n",
      "topology = mesh;\nk = 2;\nn = 2;\nnum_vcs = 4;\nrouting_function = romm;\n"
      "routing_function = valiant;\nrouting_function = min_adapt;\ntraffic = transpose;\n"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

std::vector<FuzzTarget> make_targets() {
  using Text = const std::string&;
  return {
      {"quantity",
       {"12", "-0.018", "1e6", "1_000", "1/3", "0,5", "170 ns", "1.5\u00b5s", "32KiB", "56Gb/s"},
       read_quantity},
      {"yaml", examples("basics/", {"a: &a {x: [1, ~]}\nb: {<<: *a, 'y': \"2\"}\n"}), read_yaml},
      {"sweep", examples("sweeps/"), read_sweep},
      {"search",
       {"where: [vcs * buffer <= 64, diameter < 3]\npareto: [links, max saturation]\n",
        "where: true\nmeasure: saturation\nsimulate: 1\npareto: [latency.mean, min router.vcs]\n"},
       read_search},
      {"scale",
       {"topology: {type: ring, nodes: 4}\ntraffic: {type: program, name: matvec_1d, n: 8}\n"
        "scale:\n  nodes: {from: 1, to: 4, factor: 2}\n  mode: [strong, weak]\n  isoefficiency: "
        "0.5\n",
        "topology: {type: torus, dims: [2, 2]}\ntraffic: {type: program, name: cannon, n: 4}\n",
        "topology: {type: hypercube, dimension: 2}\ntraffic: {type: uniform, count: 1}\nscale:\n"
        "  nodes: [2, 4]\n  run_time: 900\n  serial_share: 0.1\n  gpus: 2\n  cores: 3\n"
        "  messages: 2\n  hops: log(p) / 2\n  shares: [{share: 0.2, speedup: 4}]\n"},
       read_scale},
      {"formula", {"1 + l*2.5 + ceil(m / 4)^2", "l > 2 ? max(l, m) : -log(m)"}, read_formula},
      {"condition",
       {"vcs * 2 <= 8 and routing == 'xy'", "cost.buffer_bytes < 64KiB or router.vcs != 1"},
       read_condition},
      {"measurements",
       {"# OSU MPI Latency Test v7.5\n# Size  Avg Latency(us)\n8  1.50\n1000  1.60\n",
        "# Benchmarking Allreduce\n# #processes = 2\n"
        "#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]\n800 1000 1.00 3.00 2.00\n",
        "# Collective test starting: all_reduce_perf\n# Rank 0 Pid 7\n# Rank 1 Pid 7\n"
        "# size count type redop root time algbw busbw #wrong\n# (B) (elements) (us)\n"
        "800 200 float sum -1 9.50 0.1 0.1 0\n",
        "traffic.op;traffic.size;time (us)\nscatter;64B;2,5\nall_reduce;4;3\n"},
       run_measurements},
      {"free_keys", {"timing.th,bandwidth", "timing.protocols.0.ts router.buffer"}, run_free_keys},
      {"costs",
       {"type: dsent_22nm\nfrequency: 2GHz\nbuffer_write: 0.004*bits*sqrt(vcs*depth)\n",
        "link_length: 1.5*distance\nlink_traversal: 0.5pJ/bit\nlink_area: 0\n"},
       run_costs},
      {"extends",
       {"topology: {type: leaf_spine, leaves: 2, spines: 2, hosts: 2}\ntiming: {ts: 2}\n",
        "extends: dgx-a100\ntiming:\n  protocols: [{up_to: 64B, ts: 1us}, {rendezvous: true}]\n"},
       run_extending},
      {"override",
       {"traffic.list.0.size=64B\ntiming={ts: 2}\nrouting.dateline=false\n",
        "topology.type=star\nswitching=circuit\nsweep.seed={from: 1, to: 3}\nsweep.seed.to=~\n"},
       run_overrides},
      {"messages",
       {"src,dst,size,at,after\n0,5,8,0,\n\"[1, 1]\",2,64B,2.5,0\n3,3,1,7,0 1\n",
        "\xEF\xBB\xBFTitle\r\nDst;SRC;at;note\r\n1;2;9,5;\"a;b\"\r\n\r\n0b11;0;1;\r\n",
        "id src dst size (B) at_ns after\na 0 1 64 2\n7 1 2 8 0 a\n"},
       [](Text text) { run_traffic("messages", text); }},
      {"flows", examples("flows.csv", {"src,dst,rate (B/cycle)\n0,3,0.5\n1,2,0.1words/cycle\n"}),
       [](Text text) { run_traffic("flows", text); }},
      {"goal",
       examples(".goal", {"num_ranks 2\nrank 0 { a: send 8b to 1 tag 3 cpu 1 nic 0\n"
                          "b: calc 5 /* c */ b irequires a }\nrank 1 { recv 8b from -1 tag -1 }",
                          "num_ranks 2\nrank 0 { cpu: send 70000b to 1 cpu 1nic 0 }\nrank 1 { recv "
                          "8b from 4294967295 }"}),
       [](Text text) { run_traffic("goal", text); }},
      {"netrace", {netrace_seed()}, run_netrace},
      {"edge_list",
       examples("own-graph.csv",
                {"from,to,class,medium,directed,to_kind\na,s,x,,no,switch\n"
                 "b,s,,m,,\nc,s,,m,,\na,b,,,yes,\n",
                 "% a ring\n0 1 {}\n1 2.0 {'latency': 3, 'class': 'x'}\n2 0 # last\n"}),
       [](Text text) { run_graph("input.csv", text); }},
      {"dot",
       {"graph g { s [kind=switch]; s -- {a b} [th=2, tw=0.5]; \"c\" -- a // c\n}",
        "digraph { a -> b -> c -> a; b -> d [dir=both] }",
        "strict graph { a [label=<<b>a</b>>]; /* c */ a:p, b -- c [delay_cycles=2] }"},
       [](Text text) { run_graph("input.dot", text); }},
      {"graphml",
       {"<graphml><key id='k' for='edge' attr.name='th'><default>2</default></key>\n"
        "<graph edgedefault='undirected'>\n<node id='a'/>\n<node id='b'/>\n"
        "<edge source='a' target='b'><data key='k'>3</data></edge>\n"
        "<edge source='b' target='c'/>\n</graph></graphml>"},
       [](Text text) { run_graph("input.graphml", text); }},
      {"routing_table",
       {"node,dst,next,from,vc,weight\n0,5,4,,0,1\n0,5,1,,,3\n4,*,5,0,1,\n1,5,5,,,\n1,3,2,,,\n"
        "2,*,3,,,\n"},
       [](Text text) { run_routes("table", text); }},
      {"source_routes",
       {"src,dst,path\n0,5,0 4 5\n1,3,1 5 6 2 3\n"},
       [](Text text) { run_routes("source", text); }},
      {"booksim", booksim_configs(), [](Text text) { run_booksim(text, ""); }},
      {"anynet",
       {"router 0 node 0 node 1 router 1 3\nrouter 1 node 2 2 router 2\nrouter 2 node 3\n"},
       [](Text text) {
         run_booksim("topology = anynet; routing_function = min; network_file = anynet;", text);
       }},
      {"config", configs(), run_config, true},
      {"inspect", configs(), inspect_config, true},
  };
}

}  // namespace

bool FuzzTarget::accepts(const std::string& input) const {
  try {
    read(input);
    return true;
  } catch (const InputError& error) {
    const std::string message = error.what();
    if (message.empty() || message.size() > kLongestRefusal + input.size()) {
      throw std::logic_error("an unclear refusal: " + message);
    }
    return false;
  }
}

const std::vector<FuzzTarget>& fuzz_targets() {
  static const std::vector<FuzzTarget> targets = make_targets();
  return targets;
}

}  // namespace flitsim
