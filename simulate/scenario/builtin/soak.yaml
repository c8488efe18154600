description: Half an hour of light load and faults, in which use of memory and disk must level off (needs --processes)
peers: 5
duration: 30m
soak: true
# Peers 1 and 2 are never stopped, so that nothing hides what they leak.
faults:
  - {at: 10s, every: 1m, do: kill, peers: [3], for: 5s}
  - {at: 25s, every: 2m, do: pause, peers: [1], for: 4s}
  - {at: 40s, every: 1m, do: restart, peers: [4], for: 1s}
  - {at: 55s, every: 5m, do: kill, peers: [3, 4], for: 3s}
  - {at: 85s, every: 2m, do: move, peers: [4], for: 1s}
  - {at: 90s, every: 5m, do: rot, peers: [2], rate: 0.1}
  # The fifth machine is replaced in each third of the run.
  - {at: 4m, do: join}
  - {at: 4m20s, do: leave, peers: [5]}
  - {at: 14m, do: die, peers: [6]}
  - {at: 14m20s, do: join}
  - {at: 14m30s, do: remove, peers: [6]}
  - {at: 24m, do: wipe, peers: [7], for: 5s}
  - {at: 24m30s, do: remove, peers: [7]}
