# The first network on Tenstorrent's Wormhole chip, in cycles. docs/machines.md has the method and
# the errors. Change traffic.op, traffic.size (for each destination), traffic.algorithm.chunks (the
# writes that carry it) or traffic.ranks with --set.
topology:
  type: torus
  dims: [10, 12]
  unidirectional: true
  # The link between a core and its router has VCs, as any other does.
  terminals: true
  links: {terminal: {th: 5}}
routing: {type: dimension_order, partition: after_dateline}
framing: {word: 32B, packet: 256, header: 1}
# Writes and acknowledgements each have a VC for either side of the dateline.
router: {vcs: 4, buffer: 16, classes: [request, control]}
timing:
  th: 9
  tw: 1
  credit_delay: 1
  ts: 22
  protocols: [{delay: 53, acknowledge: true}]
traffic:
  type: collective
  op: all_to_all
  # Turning to the next destination takes `setup` times tc.
  algorithms: {all_to_all: writes, scatter: writes, broadcast: writes, writes: {setup: 16}}
  tc: 1
  size: 256B
  # Each sender times itself until its last acknowledgement. `max` gives the last to finish.
  statistic: median
  # The worker cores, column by column. With fewer ranks, a square of them from the first takes part.
  nodes:
    coordinates: [[1, 2, 3, 4, 6, 7, 8, 9], [1, 2, 3, 4, 5, 7, 8, 9]]
    fastest: last
