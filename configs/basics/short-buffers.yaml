# A lone message stalls when its buffers hold fewer flits than are sent while a credit goes round.
# The summary gives the depth that removes the stall.
topology: {type: line, nodes: 4}
timing: {th: 5, tw: 1}
router: {buffer: 2}
traffic:
  type: messages
  list:
    - {src: 0, dst: 3, size: 64}
