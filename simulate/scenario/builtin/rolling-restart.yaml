description: Each peer in turn is stopped with SIGTERM and started again
peers: 3
duration: 8s
faults:
  - {at: 1s, do: restart, peers: [1], for: 500ms}
  - {at: 3s, do: restart, peers: [2], for: 500ms}
  - {at: 5s, do: restart, peers: [3], for: 500ms}
