# Datasheet units: a 1 MiB message in 4 KiB packets over 56 Gb/s links and 170 ns switches.
topology: {type: torus, dims: [4, 4, 4]}
switching: cut_through
timing: {ts: 1.5us, th: 10ns, switch_latency: 170ns, bandwidth: 56Gb/s}
framing: {flit: 64B, packet: 4KiB, header: 64B}
traffic:
  type: messages
  list:
    - {src: [0, 0, 0], dst: [2, 2, 1], size: 1MiB}
