# The new routing, selection policy and traffic pattern on a built-in topology.
topology: {type: mesh, dims: [4, 4]}
routing: east_first
router: {selection: two_choices}
traffic: {type: nearby, reach: 5, load: 0.2, size: 4}
