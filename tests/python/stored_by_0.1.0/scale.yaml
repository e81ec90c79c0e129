topology: {type: torus, dims: [2, 2]}
timing: {ts: 10}
traffic: {type: program, name: cannon, n: 8}
scale: {nodes: [1, 4]}
