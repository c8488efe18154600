description: One disk rots, one fills up and one returns errors
peers: 5
duration: 8s
faults:
  - {at: 2s, do: rot, peers: [1], rate: 0.5}
  - {at: 2s, do: full-disk, peers: [2], for: 4s}
  - {at: 3s, do: disk-errors, peers: [3], rate: 0.2, for: 3s}
