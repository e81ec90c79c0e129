# A long broadcast is best cut into pieces. Compare traffic.algorithm=recursive_doubling and
# scatter_all_gather.
topology: {type: ring, nodes: 8}
timing: {ts: 100, th: 3, tw: 2}
traffic: {type: collective, op: broadcast, size: 16384, algorithm: {type: pipelined, segments: 32}}
