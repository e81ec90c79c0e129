# The host sends the messages, so there is no traffic here.
topology: {type: mesh, dims: [4, 4]}
timing: {ts: 10, th: 2, tw: 1}
