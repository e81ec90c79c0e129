# A pipelined router that overlaps VC and switch allocation. Set speculative to false, and every
# router on the path takes a cycle more.
topology: {type: mesh, dims: [4, 4], terminals: true}
timing: {switch_latency: 1}
router:
  vcs: 4
  buffer: 8
  pipeline: {vc_delay: 1, switch_delay: 1, speculative: true}
traffic: {type: uniform, load: 0.3, size: 4}
