cameras:
  demo:
    source: demo.mp4
    zones:
      lawn: [[0.0, 0.5], [0.25, 0.53], [0.55, 0.65], [0.97, 0.92], [0.97, 1.0], [0.0, 1.0]]
    lines:
      road: [[0.3, 0.25], [0.3, 0.5]]
    rules:
      - {kind: zone, zone: lawn}
      - {kind: line, line: road}
      - {kind: phone}
      - {kind: smoke}
      - {kind: drink}
      - {kind: motion}
retention: {days: 7, gigabytes: 1}
