# Listed messages with dependencies: two requests, a reply to each, and a last message that waits
# for both replies.
topology: {type: mesh, dims: [4, 4]}
timing: {ts: 10, th: 2, tw: 1}
traffic:
  type: messages
  list:
    - {src: [0, 0], dst: [3, 0], size: 2}
    - {src: [0, 0], dst: [3, 3], size: 2, at: 5}
    - {src: [3, 0], dst: [0, 0], size: 32, after: 0}
    - {src: [3, 3], dst: [0, 0], size: 32, after: 1}
    - {src: [0, 0], dst: [1, 1], size: 64, after: [2, 3]}
