# Where every collective starts: one message to the far side of a ring takes ts + l*th + m*tw.
topology: {type: ring, nodes: 8}
timing: {ts: 100, th: 3, tw: 2}
traffic: {type: messages, list: [{src: 0, dst: 4, size: 16}]}
