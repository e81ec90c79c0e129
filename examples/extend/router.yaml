# The new router, switching mode, flow control and selection policy together. With
# `--set router.type=single_stage --set router.allocator=least_recent` it uses the new allocator.
topology: {type: mesh, dims: [4, 4]}
routing: west_first
switching: {type: fragment_free, flits: 2}
router: {type: oldest_first, delay: 2, vcs: 2, flow_control: atomic, selection: look_ahead}
traffic: {type: uniform, load: 0.1, size: 8}
