# 1,024 nodes on 200 Gb/s links: 16 groups of 16 routers, with 4 links between every two groups.
# Every group sends to the next, which minimal routing serves badly: try --set routing=minimal.
topology:
  type: dragonfly
  p: 4
  a: 16
  h: 4
  groups: 16
  links:
    terminal: {th: 10ns}
    local: {th: 15ns}
    global: {th: 250ns}  # 50 m of fibre
routing: ugal
switching: cut_through
timing: {ts: 600ns, th: 10ns, bandwidth: 200Gb/s, switch_latency: 300ns}
framing: {flit: 64B, packet: 2KiB, header: 64B}
router: {buffer: 32KiB}
traffic: {type: permutation, function: {type: shift, by: 64}, count: 1, size: 8KiB}
