description: Packets are lost, late and doubled, and the clocks are hours apart
peers: 4
duration: 8s
faults:
  - {at: 1s, do: loss, rate: 0.05}
  - {at: 1s, do: delay, by: 20ms}
  - {at: 1s, do: duplicate, rate: 0.5}
  - {at: 0s, do: skew, peers: [1], by: 7h}
  - {at: 2s, do: skew, peers: [2], by: -5h}
