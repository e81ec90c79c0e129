# A GOAL schedule: three ranks swap boundaries while they compute their interiors.
topology: {type: line, nodes: 3}
timing: {ts: 200ns, th: 50ns, bandwidth: 10GB/s}
traffic: {type: goal, file: halo.goal}
