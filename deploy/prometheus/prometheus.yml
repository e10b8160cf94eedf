# A whole configuration. To extend your own, take the rule file and the job, and keep the job's name.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - panel-inspector.rules.yml

scrape_configs:
  - job_name: panel-inspector
    static_configs:
      # One entry for each line: its metrics.address, and the name of its unit's instance.
      - targets: ["127.0.0.1:9464"]
        labels:
          line: line1
