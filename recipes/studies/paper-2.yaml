# Paper 2's three changes on the small preset:
#   sitewatch ablate recipes/studies/paper-2.yaml --out runs/paper-2
recipe:
  network: yolov5-small
  classes: [person]
  input: {size: 128, region: frame}
  data_folder: ../../../shared/data
  train:
    - labels: people/coco/train/_annotations.coco.json
    - labels: people/voc/train/_annotations.coco.json
  val:
    - labels: people/coco/val/_annotations.coco.json
    - labels: people/voc/val/_annotations.coco.json
  empty_weight: 0.4
  augment: {zoom: [0.8, 1.4], mosaic: 0}
  schedule: {epochs: 1, epoch_size: 20000, batch: 32, frozen_epochs: 0, frozen_stride: 32, rate: 0.003}
rows:
  YOLOv5:
  + stride-4 level: {network: {stride_4: true}}
  + backbone links: {network: {backbone_links: true}}
  + SCSP: {network: {scsp: true}}
seeds: [0, 1]
