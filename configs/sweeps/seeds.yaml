# Two buffer depths over a range of loads, each point repeated with three seeds.
topology: {type: mesh, dims: [4, 4]}
traffic: {type: uniform, load: 0.2, size: 8}
run: {warmup: 500, measure: 3000}

sweep:
  router.buffer: [2, 16]
  traffic.load: {from: 0.1, to: 0.6, step: 0.1}
  seed: [1, 2, 3]
