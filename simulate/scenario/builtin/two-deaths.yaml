description: Two of six peers die at once and stay dead
peers: 6
duration: 8s
faults:
  - {at: 3s, do: die, peers: [1, 4]}
