# X-Y routing sends seven transpose flows over one link, so loads above 1/7 saturate, although most
# links are nearly idle. The summary shows the full links and how unfair the sharing is.
topology: {type: mesh, dims: [8, 8]}
routing: xy
traffic: {type: permutation, function: transpose, load: 0.25, size: 4}
