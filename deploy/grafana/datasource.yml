# For /etc/grafana/provisioning/datasources/
apiVersion: 1
datasources:
  - name: Panel inspection
    uid: panel-inspector
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 5s
