apiVersion: batch/v1
kind: CronJob
metadata: {name: reindex}
spec:
  schedule: "30 2 * * *"
  timeZone: Europe/Madrid
  concurrencyPolicy: Forbid
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: sync}
spec:
  schedule: "*/45 * * * *"
