# Eight nodes take turns on two buses.
topology: {type: bus, nodes: 8, buses: 2}
traffic: {type: uniform, count: 50, size: 8}
