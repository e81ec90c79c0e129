# With failed links the default routing is a computed table: shortest paths, free of deadlock.
# With --set router.vcs=1 it gives up some shortest paths instead.
topology: {type: mesh, dims: [6, 6], failed_links: [[14, 15], [20, 21], [14, 20]]}
traffic: {type: uniform, load: 0.1, size: 4}
run: {warmup: 1000, measure: 5000}
