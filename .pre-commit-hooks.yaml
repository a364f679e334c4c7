- id: cronfp-audit
  name: cronfp audit
  description: Refuse a schedule that cron, Kubernetes, GitHub, systemd or Dagu would refuse.
  entry: cronfp audit
  language: python
  types: [text]
  require_serial: true
