description: A coordinator loses power at each step of a job
peers: 5
duration: 18s
faults:
  - {at: 1s, do: crash-at, step: job-elected, for: 1s}
  - {at: 4s, do: crash-at, step: job-recorded, for: 1s}
  - {at: 7s, do: crash-at, step: job-publishing, for: 1s}
  - {at: 10s, do: crash-at, step: job-published, for: 1s}
