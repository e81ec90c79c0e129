# A ring all-reduce in physical units, with its ranks snaking through a torus so that every message
# crosses one link. Bus bandwidth approaches the links' 25 GB/s as the vector grows.
topology: {type: torus, dims: [4, 4]}
timing: {ts: 1us, th: 100ns, bandwidth: 25GB/s}
framing: {flit: 256B}
traffic: {type: collective, op: all_reduce, algorithm: ring, size: 4MiB, placement: snake}
