# Bitonic sort's partners are neighbours on a hypercube, but share links on a mesh.
# Run it with `flitsim scale`.
topology: {type: hypercube, dimension: 4}
timing: {ts: 50, th: 2, tw: 2}
traffic: {type: program, name: bitonic_sort, n: 4096, tc: 1}
scale: {nodes: {from: 2, to: 256, factor: 2}, isoefficiency: none}
cases:
  hypercube:
  mesh: {topology: {type: mesh, dims: [4, 4]}}
