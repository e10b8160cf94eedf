# Each alert has an entry in docs/runbook.md, and a test in rules.test.yml.
groups:
  - name: panel-inspector
    rules:
      - alert: InspectorDown
        expr: up{job="panel-inspector"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The service does not answer"
          runbook: docs/runbook.md#inspectordown

      - alert: InspectorNotScraped
        expr: absent(up{job="panel-inspector"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No line is monitored"
          runbook: docs/runbook.md#inspectornotscraped

      - alert: InspectorRestarting
        expr: changes(process_start_time_seconds{job="panel-inspector"}[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "The service keeps restarting"
          runbook: docs/runbook.md#inspectorrestarting

      - alert: InspectorNotReady
        expr: inspector_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The line is not ready"
          runbook: docs/runbook.md#inspectornotready

      - alert: InspectorBoardFaults
        expr: sum by (line, fault) (increase(inspector_board_faults_total{fault!="learning"}[10m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "Boards are rejected uninspected: {{ $labels.fault }}"
          runbook: docs/runbook.md#inspectorboardfaults

      # A board that is diverted for learning says nothing about the product.
      - record: line:learning_boards:increase15m
        expr: |
          sum by (line) (increase(inspector_board_faults_total{fault="learning"}[15m]))
          or 0 * sum by (line) (inspector_boards_total)

      - record: line:other_boards:increase15m
        expr: |
          sum by (line) (increase(inspector_boards_total[15m]))
            - line:learning_boards:increase15m

      - alert: InspectorRejectRate
        expr: |
          (
            sum by (line) (increase(inspector_boards_total{verdict="reject"}[15m]))
              - line:learning_boards:increase15m
          ) / line:other_boards:increase15m > 0.2
          and line:other_boards:increase15m >= 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of the boards are rejected"
          runbook: docs/runbook.md#inspectorrejectrate

      - alert: InspectorGateMargin
        expr: |
          sum by (line) (increase(inspector_gate_margin_meters_bucket{le="0.25"}[10m])) > 2
        labels: {severity: warning}
        annotations:
          summary: "Verdicts come just before the gate, or after it"
          runbook: docs/runbook.md#inspectorgatemargin

      - alert: InspectorQueue
        expr: avg_over_time(inspector_boards_waiting[5m]) > 1.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Scoring does not keep up"
          runbook: docs/runbook.md#inspectorqueue

      - alert: InspectorCamera
        expr: inspector_alarm{alarm="camera"} == 1
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "A camera gives no usable frames"
          runbook: docs/runbook.md#inspectorcamera

      - alert: InspectorFrameLoss
        expr: increase(inspector_camera_lost_frames_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} loses frames"
          runbook: docs/runbook.md#inspectorframeloss

      - alert: InspectorRecipe
        expr: inspector_alarm{alarm="recipe"} == 1
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "The requested recipe is unusable"
          runbook: docs/runbook.md#inspectorrecipe

      - alert: InspectorReload
        expr: inspector_alarm{alarm="reload"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "An edited recipe does not load"
          runbook: docs/runbook.md#inspectorreload

      - alert: InspectorLearning
        expr: inspector_alarm{alarm="learning"} == 1
        labels: {severity: critical}
        annotations:
          summary: "A new decor cannot be learnt, and its boards are diverted"
          runbook: docs/runbook.md#inspectorlearning

      - alert: InspectorUntaught
        expr: inspector_alarm{alarm="untaught"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The line is live without a taught recipe"
          runbook: docs/runbook.md#inspectoruntaught

      - alert: InspectorLength
        expr: inspector_alarm{alarm="length"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Nothing shows that the boards are seen whole"
          runbook: docs/runbook.md#inspectorlength

      - alert: InspectorPlcLink
        expr: inspector_alarm{alarm="plc"} == 1
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "An adapter has no link"
          runbook: docs/runbook.md#inspectorplclink

      - alert: InspectorJournal
        expr: inspector_alarm{alarm="journal"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Verdicts are not journalled in time"
          runbook: docs/runbook.md#inspectorjournal

      - alert: InspectorArchive
        expr: inspector_alarm{alarm="archive"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Board images are not kept"
          runbook: docs/runbook.md#inspectorarchive

      - alert: InspectorDiskLow
        expr: inspector_disk_free_bytes / inspector_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Under a tenth of the disk is free"
          runbook: docs/runbook.md#inspectordisklow

      - alert: InspectorLight
        expr: inspector_alarm{alarm="light"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The light has drifted"
          runbook: docs/runbook.md#inspectorlight

      - alert: InspectorBelt
        expr: inspector_alarm{alarm="belt"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Boards cannot be told from the belt"
          runbook: docs/runbook.md#inspectorbelt

      - alert: InspectorFocus
        expr: inspector_alarm{alarm="focus"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The focus has drifted"
          runbook: docs/runbook.md#inspectorfocus

      - alert: InspectorPressPlate
        expr: inspector_alarm{alarm="press"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The same defect is at the same place on several boards"
          runbook: docs/runbook.md#inspectorpressplate

      - alert: InspectorDirtyLens
        expr: inspector_alarm{alarm="lens"} == 1
        labels: {severity: warning}
        annotations:
          summary: "A defect stays on one camera's pixels"
          runbook: docs/runbook.md#inspectordirtylens

      - alert: InspectorRejectRun
        expr: inspector_alarm{alarm="rejects"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Board after board is rejected"
          runbook: docs/runbook.md#inspectorrejectrun

      - alert: InspectorSimulated
        expr: inspector_info{simulated="true"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The line runs on the emulator"
          runbook: docs/runbook.md#inspectorsimulated
