description: Peers join, leave, change address and lose their disks, while others are killed and paused
peers: 5
duration: 12s
faults:
  - {at: 1s, do: join}
  - {at: 2s, do: leave, peers: [1]}
  - {at: 3s, do: move, peers: [2], for: 500ms}
  - {at: 5s, do: wipe, peers: [3], for: 500ms}
  - {at: 6s, do: pause, peers: [4], for: 2s}
  - {at: 8s, do: remove, peers: [3]}
  - {at: 9s, do: kill, peers: [5], for: 1s}
