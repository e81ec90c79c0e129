# 32 nodes of MareNostrum 5 with one rank and one 200 Gb/s rail each, running Open MPI 4.1.
# docs/machines.md has the method and the errors. Change traffic.op, traffic.algorithm,
# traffic.total_size or traffic.ranks with --set.
topology:
  type: leaf_spine
  # The job has few of each leaf's nodes, and so its routes are as good as random.
  leaves: 16
  hosts: 2
  spines: 32
  links: {terminal: {th: 345ns}, level_1: {th: 615ns}}
routing: {spread: flow}
framing: {packet: 4KiB, header: 28B}
# A NIC interleaves the messages that it has been given, and a switch buffers packets at its inputs.
router: {ports: 32, output_buffer: 0}
timing:
  bandwidth: 200Gb/s
  ts: 140ns
  copy: 9.86GB/s
  protocols:
    - {up_to: 128B}
    - {up_to: 1KiB, ts: 180ns, delay: 490ns}
    - {up_to: 8KiB, ts: 180ns, delay: 1.27us}
    - {up_to: 64KiB, rendezvous: true, acknowledge: true, delay: 1.1us}
    - {rendezvous: true, acknowledge: true, delay: 5.8us}
traffic:
  type: collective
  op: all_gather
  total_size: 1MiB
  # A receiver handles each message, and copies an eager one out of the library's buffer.
  tr: 140ns
  copy_up_to: 8KiB
  # The benchmark's ranks time themselves from a barrier, which they leave at different times.
  after_barrier: true
  algorithms:
    all_gather: ring
    all_to_all: direct
    scatter: direct
    gather: direct
    broadcast: binomial_tree
    # A rank sends to all its children at once.
    binomial for broadcast: {type: binomial_tree, chunks: 1}
    direct: {chunks: 1}
    binary_tree: {chunks: 1}
    binomial_tree: {chunks: 1}
