# A routing table sends one flow north first, where X-Y would go east. It needs only that flow's rows.
topology: {type: mesh, dims: [4, 4]}
routing: {type: table, file: table.csv}
traffic: {type: messages, list: [{src: 0, dst: 5, size: 16}]}
