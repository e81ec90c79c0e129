# Four messages on a one-way ring each hold a link and wait for the next. The run exits with 3.
# Datelines and a second VC cure it: --set routing.dateline=true --set router.vcs=2
topology: {type: ring, nodes: 4, unidirectional: true}
routing: {type: dimension_order, dateline: false}
router: {vcs: 1, buffer: 2}
traffic: {type: permutation, function: {type: shift, by: 2}, count: 1, size: 64}
