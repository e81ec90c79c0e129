# Two matrix products, each on its home topology. DNS sends larger blocks but far fewer of them,
# so with costly startups it overtakes Cannon's on large machines. Run it with `flitsim scale`.
topology: {type: torus, dims: [4, 4]}
timing: {ts: 500, th: 3, tw: 1}
traffic: {type: program, name: cannon, n: 96, tc: 1}
cases:
  cannon:
    scale: {nodes: [1, 4, 16, 64, 256]}
  dns:
    topology: {type: hypercube, dimension: 3}
    traffic: {name: dns}
    scale: {nodes: [8, 64, 512]}
