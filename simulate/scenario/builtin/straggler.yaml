description: One peer is so slow that its tasks are started again elsewhere
peers: 4
# A task is overtaken 10 s after it starts, and while the slow peer leads shards it may take as long to submit a job.
duration: 30s
faults:
  - {at: 0s, do: slow, peers: [2], by: 100ms}
