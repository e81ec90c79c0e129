# E-cube funnels a transpose through a few links of a hypercube, and Valiant's detours spread it.
# `flitsim check` gives the load bound of each: add --set routing=ecube.
topology: {type: hypercube, dimension: 6}
routing: valiant
router: {vcs: 4}
traffic: {type: permutation, function: transpose, load: 0.4}
run: {warmup: 500, measure: 3000}
