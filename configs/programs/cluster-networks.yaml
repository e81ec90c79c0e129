# One cluster of GPU nodes on four networks. The program takes 1 ms on one core, 1% of it serial,
# and each node exchanges 64 messages with random partners, in turn. Run it with `flitsim scale`.
topology: {type: torus, dims: [4, 4]}
timing: {th: 170ns, bandwidth: 56Gb/s}
traffic: {type: program, name: random_exchange, n: 64}
scale:
  nodes: [16, 64, 256, 1024]
  run_time: 1ms
  serial_share: 0.01
  gpus: 2
  cores: 448
cases:
  2-D torus:
  3-D torus: {topology: {dims: [4, 2, 2]}}
  fat tree: {topology: {type: fat_tree, arity: 4, levels: 2}}
  hypercube: {topology: {type: hypercube, dimension: 4}}
