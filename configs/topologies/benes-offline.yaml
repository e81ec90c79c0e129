# With paths chosen ahead, a Benes network passes any permutation and no message waits.
# Compare --set routing=destination_tag.
topology: {type: benes, nodes: 64}
routing: offline
switching: circuit
traffic: {type: permutation, function: bit_reversal, count: 1, size: 64}
