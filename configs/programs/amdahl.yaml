# Amdahl's law with the network, for 16 clusters of 32 nodes with 2 GPUs each. The estimate takes a
# 3-D torus's mean hops as 3/4 of its side, and gives 32.7 against 100 with a free network. The
# simulation also crosses the links to the nodes, and waits for the slowest message.
# Run it with `flitsim scale`.
topology:
  type: clusters
  outer: {type: torus, dims: [4, 2, 2]}
  inner: {type: crossbar, nodes: 32}
timing: {th: 170ns, bandwidth: 56Gb/s}
traffic: {type: program, name: random_exchange, n: 64}
scale:
  nodes: [64, 128, 256, 512]
  run_time: 1ms
  serial_share: 0.01
  gpus: 2
  cores: 448
  hops: 3/4 * (p/32)^(1/3)
