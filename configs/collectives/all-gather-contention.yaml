# The hypercube's all-gather on a ring. Its messages share links, so it misses its critical path
# and is no faster than traffic.algorithm=ring. The summary names the links.
topology: {type: ring, nodes: 8}
timing: {ts: 100, th: 3, tw: 2}
traffic: {type: collective, op: all_gather, size: 1024, algorithm: recursive_doubling}
