# A commented config to start from: uniform random traffic on a mesh.
#   flitsim run starter.yaml                          simulate it
#   flitsim run starter.yaml --set traffic.load=0.1   change a setting for one run
#   flitsim check starter.yaml                        prove that it cannot deadlock
#   flitsim saturate starter.yaml                     find the highest load that it sustains
#   flitsim list                                      see every component and option

seed: 1               # The same config and seed give the same results.

topology:             # Also torus, hypercube, fat_tree, dragonfly, ..., or a graph from your file.
  type: mesh
  dims: [8, 8]

# routing: xy         # By default the topology's usual deadlock-free algorithm.
switching: wormhole   # Or cut_through, store_and_forward, circuit.

timing:               # In cycles, or all with units such as 170ns.
  ts: 10              # Startup time, once per message.
  th: 2               # Time per hop.
  tw: 1               # Time per word on a link.

router:
  vcs: 2              # Virtual channels per link.
  # buffer: 8         # Flits per virtual channel; by default enough to keep a link busy.

traffic:              # Also hotspot, permutation, messages, collective, ...
  type: uniform
  load: 0.15          # The share of its injection bandwidth that each node offers.
  size: 8             # Words per message.

# `flitsim sweep starter.yaml --out results` runs every combination of such axes:
# sweep:
#   traffic.load: {from: 0.05, to: 0.3, step: 0.05}
#   switching: [wormhole, store_and_forward]
