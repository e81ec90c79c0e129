# Adaptive routing carries a transpose at a load that saturates X-Y, whose bound is 1/7.
# Compare with --set routing=xy, o1turn, odd_even or valiant.
topology: {type: mesh, dims: [8, 8]}
routing: adaptive
router: {vcs: 4}
traffic: {type: permutation, function: transpose, load: 0.22, size: 4}
run: {warmup: 1000, measure: 5000}
