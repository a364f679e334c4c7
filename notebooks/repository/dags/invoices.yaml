schedule: CRON_TZ=Europe/Madrid 30 2 * * *
steps:
  - run: echo sending invoices
