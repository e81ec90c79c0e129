# Source routes keep two messages apart that X-Y would send over the same link.
# Compare with --set routing=xy.
topology: {type: mesh, dims: [4, 4]}
routing: {type: source, file: source.csv}
traffic:
  type: messages
  list:
    - {src: 0, dst: 6, size: 32}
    - {src: 1, dst: 3, size: 32}
