# A tenth of a mesh's links have failed, and computed detours lead round them.
topology: {type: mesh, dims: [8, 8], failed_links: {fraction: 0.1}}
traffic: {type: uniform, count: 20, size: 4}
