description: Every process is killed at once, and they return one by one
peers: 3
duration: 8s
faults:
  - {at: 2s, do: kill, peers: [1], for: 3s}
  - {at: 2s, do: kill, peers: [2], for: 2s}
  - {at: 2s, do: kill, peers: [3], for: 1s}
