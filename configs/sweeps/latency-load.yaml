# Latency against load on three 16-node networks, with the loads placed automatically.
#   flitsim sweep configs/sweeps/latency-load.yaml --out results && flitsim report results
topology: {type: mesh, dims: [4, 4]}
traffic: {type: uniform, load: 0.2, size: 4}
run: {precision: 0.03, limit: 15000}  # The limit keeps this quick; without it the knee is sharper.

sweep:
  traffic.load: auto
cases:
  4x4 mesh: {}
  4x4 torus: {topology: {type: torus}}
  16-node ring: {topology: {type: ring, nodes: 16}}
