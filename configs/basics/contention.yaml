# Why a message can take longer than its formula. Message 0 has the line to itself, message 1 is
# blocked behind it on the way, and message 2 waits at its source for message 1 to leave.
topology: {type: line, nodes: 5}
timing: {ts: 10, th: 2, tw: 1}
traffic:
  type: messages
  list:
    - {src: 2, dst: 4, size: 20}
    - {src: 0, dst: 3, size: 6}
    - {src: 0, dst: 1, size: 6}
