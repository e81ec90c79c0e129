# One message across an idle mesh: latency against size beside the model, for each switching mode.
topology: {type: mesh, dims: [8, 8]}
timing: {ts: 100, th: 3, tw: 2}
traffic:
  type: messages
  list: [{src: [2, 1], dst: [7, 6], size: 16}]

sweep:
  switching: [store_and_forward, cut_through, wormhole]
  traffic.list.0.size: {from: 1, to: 4096, factor: 2}
