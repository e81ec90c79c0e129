# One message across an empty mesh takes exactly ts + l*th + m*tw.
# Compare with --set switching=store_and_forward, where every hop pays for every word.
topology: {type: mesh, dims: [8, 8]}
routing: xy
switching: wormhole
timing: {ts: 100, th: 3, tw: 2}
traffic:
  type: messages
  list:
    - {src: [2, 1], dst: [7, 6], size: 16}
