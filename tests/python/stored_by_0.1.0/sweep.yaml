topology: {type: mesh, dims: [2, 2]}
timing: {tw: 2}
traffic: {type: uniform, load: 0.1, size: 2}
run: {warmup: 100, measure: 500}
sweep: {traffic.load: [0.1, 0.2]}
