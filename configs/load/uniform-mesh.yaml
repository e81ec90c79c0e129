# Uniform traffic on a mesh. Warm-up and measurement size themselves until the mean latency is
# known within 1%. `flitsim saturate` on this file finds the highest load that it sustains.
topology: {type: mesh, dims: [8, 8]}
routing: xy
timing: {ts: 10, th: 2, tw: 1}
router: {vcs: 4}
traffic: {type: uniform, load: 0.2, size: 4}
