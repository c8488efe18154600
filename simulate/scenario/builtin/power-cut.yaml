description: Every machine loses power, twice, and with it whatever was not synced
peers: 3
duration: 8s
faults:
  - {at: 1500ms, do: crash, peers: [1, 2, 3], for: 500ms}
  - {at: 5s, do: crash, peers: [1, 2, 3], for: 500ms}
