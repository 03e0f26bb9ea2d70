# Paper 1's Table V on the small preset:
#   sitewatch ablate recipes/studies/paper-1.yaml --out runs/paper-1
recipe:
  network: yolov7-small
  classes: [drink, face, phone, smoke]
  input: {size: 96, region: person}
  anchors: fixed
  loss: {overlap: iou}
  data_folder: ../../../shared/data
  train:
    - &dms
      labels: behaviour/boxes/dms/data.yaml
      classes: {drinking: drink, face: face, phone_call: phone, smoking: smoke}
  val: [*dms]
  augment: {zoom: [0.8, 1.6], mosaic: 0, stretch: 0.3, rotate: 15}
  schedule: {epochs: 1, epoch_size: 20000, batch: 32, frozen_epochs: 0, frozen_stride: 32, rate: 0.003}
rows:
  YOLOv7:
  + k-means anchors: {anchors: euclidean}
  + task-aware attention: {network: {task_attention: b}}
  + coordinate attention: {network: {coordinate_attention: true}}
  + strengthened neck: {network: {strengthened_neck: true}}
  + DIoU loss: {loss: {overlap: diou}}
seeds: [0, 1]
