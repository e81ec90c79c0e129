# Three steady flows from a CSV file, which all cross the link 2 -> 3 of a line.
topology: {type: line, nodes: 5}
traffic: {type: flows, file: flows.csv, injection: poisson}
run: {warmup: 2000, measure: 50000}
