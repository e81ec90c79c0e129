# Pairs whose XY path has a failed link take computed detours, on VCs of their own.
# With --set router.vcs=1 every pair goes by a computed table instead.
topology: {type: mesh, dims: [6, 6], failed_links: [[14, 15], [20, 21], [14, 20]]}
traffic: {type: uniform, load: 0.1, size: 4}
run: {warmup: 1000, measure: 5000}
