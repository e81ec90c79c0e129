# Bursty sources with short requests and long replies. Set traffic.injection=periodic to see how
# much of the latency is due to the bursts.
topology: {type: torus, dims: [4, 4]}
traffic:
  type: uniform
  load: 0.2
  size: [{size: 2, weight: 3}, {size: 18, weight: 1}]
  injection: {type: on_off, burst: 200, duty: 0.25}
run: {warmup: 2000, measure: 20000}
