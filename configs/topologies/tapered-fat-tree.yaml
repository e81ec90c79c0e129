# 1,024 nodes on 200 Gb/s links. Each leaf switch has 32 nodes and 16 links up: a 2:1 taper.
topology:
  type: fat_tree
  arity: 32
  levels: 2
  taper: "2:1"
  links:
    terminal: {th: 10ns}  # 2 m of copper
    level_1: {th: 100ns}  # 20 m of fibre
routing: {type: nca, spread: adaptive}
switching: cut_through
timing: {ts: 600ns, th: 10ns, bandwidth: 200Gb/s, switch_latency: 130ns}
framing: {flit: 64B, packet: 4KiB, header: 64B}
router: {buffer: 32KiB}
traffic: {type: uniform, count: 2, size: 8KiB}
