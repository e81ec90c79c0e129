# Short requests and long replies on VCs of their own, with four requests open per node at most.
topology: {type: mesh, dims: [4, 4], terminals: true}
router:
  vcs: 4
  pipeline:
    switch_delay: 1
    classes: [{vcs: [0, 1]}, {vcs: [2, 3], priority: 1}]
traffic: {type: uniform, count: 200, size: 1, reply: {size: 8, class: 1}, outstanding: 4, service: 10}
