description: A mix of every kind of fault, picked by the seed
duration: 10s
random: [kill, crash, crash-at, restart, move, pause, die, wipe, rot, partition, one-way, flap, loss, delay, duplicate,
  slow, disk-errors, full-disk, skew, join, leave, remove]
