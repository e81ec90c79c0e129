# An all-to-all on a hypercube in p - 1 pairwise exchanges, which E-cube routing keeps apart.
topology: {type: hypercube, dimension: 5}
routing: ecube
timing: {ts: 100, th: 3, tw: 2}
traffic: {type: collective, op: all_to_all, algorithm: pairwise, size: 16}
