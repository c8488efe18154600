description: One peer is so slow that its tasks are started again elsewhere
peers: 4
duration: 16s
faults:
  - {at: 0s, do: slow, peers: [2], by: 100ms}
