# Cannon's matrix product on its home topology, where the simulation equals the exact form.
# `flitsim scale` runs it on 1 to 64 nodes, with a fixed problem and with fixed work per node.
topology: {type: torus, dims: [4, 4]}
switching: store_and_forward
timing: {ts: 100, th: 3, tw: 2}
traffic: {type: program, name: cannon, n: 48, tc: 1}
scale:
  nodes: [1, 4, 16, 64]
  mode: [strong, weak]
