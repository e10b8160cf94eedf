# For /etc/grafana/provisioning/dashboards/
apiVersion: 1
providers:
  - name: panel-inspector
    type: file
    options:
      path: /var/lib/grafana/dashboards/panel-inspector
