# The new topology under a built-in routing and traffic pattern.
topology: {type: wheel, spokes: 8}
traffic: {type: uniform, load: 0.2, size: 4}
