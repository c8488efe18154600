description: A peer loses power at each step of a transaction
peers: 5
duration: 12s
faults:
  - {at: 1s, do: crash-at, step: ledger-sent, for: 1s}
  - {at: 3s, do: crash-at, step: ledger-committed, for: 1s}
  - {at: 5s, do: crash-at, step: txn-prepared, for: 1s}
  - {at: 7s, do: crash-at, step: txn-decided, for: 1s}
