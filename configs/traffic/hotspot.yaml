# A tenth of all messages go to one node. Its ejection port is full at a load of about
# 1/(1 + 0.1*63) = 0.137, long before any link is: try --set traffic.load=0.15.
topology: {type: mesh, dims: [8, 8]}
traffic: {type: hotspot, nodes: [[3, 3]], fraction: 0.1, load: 0.05, size: 4}
run: {warmup: 1000, measure: 5000}
