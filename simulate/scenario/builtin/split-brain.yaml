description: The network splits, heals, fails one way and flaps, while clients reach both sides
peers: 5
duration: 14s
faults:
  - {at: 1s, do: partition, peers: [1, 2], for: 4s}
  - {at: 6s, do: one-way, peers: [3], for: 3s}
  - {at: 10s, do: flap, peers: [4, 5], by: 700ms, for: 3s}
