# promtool test rules rules.test.yml
# In each test the line is well for 20 minutes, and then has the trouble.
rule_files: [panel-inspector.rules.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - series: 'up{job="panel-inspector",line="a"}'
        values: 1x19 0x40
    alert_rule_test:
      - {alertname: InspectorDown, eval_time: 20m, exp_alerts: []}
      - alertname: InspectorDown
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector"}
            exp_annotations:
              summary: "The service does not answer"
              runbook: docs/runbook.md#inspectordown

  - interval: 1m
    input_series:
      - series: 'up{job="panel-inspector",line="a"}'
        values: 1x19 stale
    alert_rule_test:
      - {alertname: InspectorNotScraped, eval_time: 21m, exp_alerts: []}
      - alertname: InspectorNotScraped
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: "critical", job: "panel-inspector"}
            exp_annotations:
              summary: "No line is monitored"
              runbook: docs/runbook.md#inspectornotscraped

  - interval: 1m
    input_series:
      - series: 'process_start_time_seconds{job="panel-inspector",line="a"}'
        values: 1x19 2 3 4x30
    alert_rule_test:
      - {alertname: InspectorRestarting, eval_time: 21m, exp_alerts: []}
      - alertname: InspectorRestarting
        eval_time: 22m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector"}
            exp_annotations:
              summary: "The service keeps restarting"
              runbook: docs/runbook.md#inspectorrestarting

  - interval: 1m
    input_series:
      - series: 'inspector_ready{job="panel-inspector",line="a"}'
        values: 1x19 0x40
    alert_rule_test:
      - {alertname: InspectorNotReady, eval_time: 20m, exp_alerts: []}
      - alertname: InspectorNotReady
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector"}
            exp_annotations:
              summary: "The line is not ready"
              runbook: docs/runbook.md#inspectornotready

  - interval: 1m
    input_series:
      - series: 'inspector_board_faults_total{job="panel-inspector",line="a",fault="overlong"}'
        values: 0x9 1x9 2+1x40
    alert_rule_test:
      - {alertname: InspectorBoardFaults, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorBoardFaults
        eval_time: 25m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", fault: "overlong"}
            exp_annotations:
              summary: "Boards are rejected uninspected: overlong"
              runbook: docs/runbook.md#inspectorboardfaults

  - interval: 1m
    input_series:
      - series: 'inspector_boards_total{job="panel-inspector",line="a",verdict="accept"}'
        values: 0+10x60
      - series: 'inspector_boards_total{job="panel-inspector",line="a",verdict="reject"}'
        values: 0+1x19 29+10x40
      # Line b diverts as many boards, but for learning.
      - series: 'inspector_boards_total{job="panel-inspector",line="b",verdict="accept"}'
        values: 0+10x60
      - series: 'inspector_boards_total{job="panel-inspector",line="b",verdict="reject"}'
        values: 0+11x60
      - series: 'inspector_board_faults_total{job="panel-inspector",line="b",fault="learning"}'
        values: 0+10x60
    alert_rule_test:
      - {alertname: InspectorRejectRate, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorRejectRate
        eval_time: 35m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning"}
            exp_annotations:
              summary: "Over a fifth of the boards are rejected"
              runbook: docs/runbook.md#inspectorrejectrate

  - interval: 1m
    input_series:
      - series: 'inspector_gate_margin_meters_bucket{job="panel-inspector",line="a",le="0.25"}'
        values: 0x19 1+1x40
      - series: 'inspector_gate_margin_meters_bucket{job="panel-inspector",line="a",le="0.5"}'
        values: 0+5x60
    alert_rule_test:
      - {alertname: InspectorGateMargin, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorGateMargin
        eval_time: 24m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning"}
            exp_annotations:
              summary: "Verdicts come just before the gate, or after it"
              runbook: docs/runbook.md#inspectorgatemargin

  - interval: 1m
    input_series:
      - series: 'inspector_boards_waiting{job="panel-inspector",line="a"}'
        values: 1x19 3x40
    alert_rule_test:
      - {alertname: InspectorQueue, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorQueue
        eval_time: 27m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector"}
            exp_annotations:
              summary: "Scoring does not keep up"
              runbook: docs/runbook.md#inspectorqueue

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="camera"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorCamera, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorCamera
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "camera"}
            exp_annotations:
              summary: "A camera gives no usable frames"
              runbook: docs/runbook.md#inspectorcamera

  - interval: 1m
    input_series:
      - series: 'inspector_camera_lost_frames_total{job="panel-inspector",line="a",camera="7"}'
        values: 0x9 1x9 2+1x40
    alert_rule_test:
      - {alertname: InspectorFrameLoss, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorFrameLoss
        eval_time: 25m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector", camera: "7"}
            exp_annotations:
              summary: "Camera 7 loses frames"
              runbook: docs/runbook.md#inspectorframeloss

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="recipe"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorRecipe, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorRecipe
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "recipe"}
            exp_annotations:
              summary: "The requested recipe is unusable"
              runbook: docs/runbook.md#inspectorrecipe

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="reload"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorReload, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorReload
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector", alarm: "reload"}
            exp_annotations:
              summary: "An edited recipe does not load"
              runbook: docs/runbook.md#inspectorreload

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="learning"}'
        values: 0x19 1x40
      - series: 'inspector_board_faults_total{job="panel-inspector",line="a",fault="learning"}'
        values: 0+1x60
    alert_rule_test:
      - {alertname: InspectorBoardFaults, eval_time: 19m, exp_alerts: []}
      - {alertname: InspectorLearning, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorLearning
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "learning"}
            exp_annotations:
              summary: "A new decor cannot be learnt, and its boards are diverted"
              runbook: docs/runbook.md#inspectorlearning

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="untaught"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorUntaught, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorUntaught
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "untaught"}
            exp_annotations:
              summary: "The line is live without a taught recipe"
              runbook: docs/runbook.md#inspectoruntaught

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="length"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorLength, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorLength
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "length"}
            exp_annotations:
              summary: "Nothing shows that the boards are seen whole"
              runbook: docs/runbook.md#inspectorlength

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="plc"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorPlcLink, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorPlcLink
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "plc"}
            exp_annotations:
              summary: "An adapter has no link"
              runbook: docs/runbook.md#inspectorplclink

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="journal"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorJournal, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorJournal
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "journal"}
            exp_annotations:
              summary: "Verdicts are not journalled in time"
              runbook: docs/runbook.md#inspectorjournal

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="archive"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorArchive, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorArchive
        eval_time: 25m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector", alarm: "archive"}
            exp_annotations:
              summary: "Board images are not kept"
              runbook: docs/runbook.md#inspectorarchive

  - interval: 1m
    input_series:
      - series: 'inspector_disk_free_bytes{job="panel-inspector",line="a"}'
        values: 11x19 9x40
      - series: 'inspector_disk_size_bytes{job="panel-inspector",line="a"}'
        values: 100x60
    alert_rule_test:
      - {alertname: InspectorDiskLow, eval_time: 29m, exp_alerts: []}
      - alertname: InspectorDiskLow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector"}
            exp_annotations:
              summary: "Under a tenth of the disk is free"
              runbook: docs/runbook.md#inspectordisklow

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="light"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorLight, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorLight
        eval_time: 25m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector", alarm: "light"}
            exp_annotations:
              summary: "The light has drifted"
              runbook: docs/runbook.md#inspectorlight

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="belt"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorBelt, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorBelt
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "belt"}
            exp_annotations:
              summary: "Boards cannot be told from the belt"
              runbook: docs/runbook.md#inspectorbelt

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="focus"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorFocus, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorFocus
        eval_time: 25m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector", alarm: "focus"}
            exp_annotations:
              summary: "The focus has drifted"
              runbook: docs/runbook.md#inspectorfocus

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="press"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorPressPlate, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorPressPlate
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "press"}
            exp_annotations:
              summary: "The same defect is at the same place on several boards"
              runbook: docs/runbook.md#inspectorpressplate

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="lens"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorDirtyLens, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorDirtyLens
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector", alarm: "lens"}
            exp_annotations:
              summary: "A defect stays on one camera's pixels"
              runbook: docs/runbook.md#inspectordirtylens

  - interval: 1m
    input_series:
      - series: 'inspector_alarm{job="panel-inspector",line="a",alarm="rejects"}'
        values: 0x19 1x40
    alert_rule_test:
      - {alertname: InspectorRejectRun, eval_time: 19m, exp_alerts: []}
      - alertname: InspectorRejectRun
        eval_time: 21m
        exp_alerts:
          - exp_labels: {line: "a", severity: "critical", job: "panel-inspector", alarm: "rejects"}
            exp_annotations:
              summary: "Board after board is rejected"
              runbook: docs/runbook.md#inspectorrejectrun

  - interval: 1m
    input_series:
      - series: 'inspector_info{job="panel-inspector",line="a",simulated="true"}'
        values: _x20 1x40
      - series: 'inspector_info{job="panel-inspector",line="a",simulated="false"}'
        values: 1x19 stale
    alert_rule_test:
      - {alertname: InspectorSimulated, eval_time: 34m, exp_alerts: []}
      - alertname: InspectorSimulated
        eval_time: 35m
        exp_alerts:
          - exp_labels: {line: "a", severity: "warning", job: "panel-inspector", simulated: "true"}
            exp_annotations:
              summary: "The line runs on the emulator"
              runbook: docs/runbook.md#inspectorsimulated
