topology: {type: ring, nodes: 4}
traffic: {type: collective, op: broadcast, size: 2}
