# `flitsim validate` checks the formula under `model` against this network, and then finds the load
# at which it stops holding. Without its last term the formula fails.
topology: {type: mesh, dims: [4, 4]}
timing: {ts: 10, th: 2, tw: 1, switch_latency: 5}
traffic: {type: uniform, load: 0.1, size: 8}
model: ts + l*th + m*tw + 5*max(0, l - 1)
