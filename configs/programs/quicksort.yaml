# Quicksort on real keys. Uneven pivots leave some nodes idle, which the timeline of
# `flitsim run --out DIR` and `flitsim plot DIR` shows.
topology: {type: hypercube, dimension: 4}
timing: {ts: 50, th: 2, tw: 1}
traffic: {type: program, name: quicksort, n: 4096, tc: 1}
