# Clusters: a 4x4 torus whose every position is a star of 8 nodes, with slower links between stars.
topology:
  type: clusters
  outer: {type: torus, dims: [4, 4]}
  inner: {type: star, nodes: 8}
  links: {global: {th: 10}}
traffic: {type: uniform, count: 20, size: 4}
