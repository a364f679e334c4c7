description: Shows that the scheduler is alive.
schedule: "* * * * *"
steps:
  - name: beat
    run: echo "alive at $(date)"
