description: Goes out on weekday mornings, in New York's time.
schedule: "CRON_TZ=America/New_York 0 8 * * mon-fri"
skip_if_successful: true
params:
  - FORMAT: pdf
steps:
  - name: render
    run: echo "rendering report.${params.FORMAT}"
