# An all-reduce among the nodes of one row, slowed by other traffic.
topology: {type: mesh, dims: [8, 8]}
timing: {ts: 20, th: 2, tw: 1}
traffic:
  - {type: collective, op: all_reduce, size: 64, tc: 0.5, nodes: {from: [0, 3], to: [7, 3]}}
  - {type: uniform, load: 0.15, size: 8}
