# One Poisson flow is an M/D/1 queue: its source wait is load*m*tw / (2*(1 - load)), here 5 cycles.
topology: {type: line, nodes: 2}
traffic: {type: permutation, map: [1, 1], injection: poisson, load: 0.5, size: 10}
