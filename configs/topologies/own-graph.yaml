# A network from an edge list: two racks joined by two slow parallel links.
topology: {type: graph, file: own-graph.csv, switches: ["rack*"]}
traffic:
  type: messages
  list:
    - {src: web1, dst: db1, size: 64}
    - {src: web2, dst: db2, size: 64}
