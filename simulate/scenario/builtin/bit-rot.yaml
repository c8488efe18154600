description: Every block on one peer is damaged
peers: 3
duration: 5s
faults:
  - {at: 2s, do: rot, peers: [2], rate: 1}
