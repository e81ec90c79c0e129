# A broadcast on a ring in log p steps. With --set switching=store_and_forward the default
# algorithm becomes 'neighbor', which takes p/2 steps of one hop each.
topology: {type: ring, nodes: 8}
timing: {ts: 100, th: 3, tw: 2}
traffic: {type: collective, op: broadcast, size: 16}
