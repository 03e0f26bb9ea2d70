# The shipped people detector. Train recipes/people-large.yaml first, and then remake it with:
#   sitewatch train recipes/people.yaml --out runs/people --export src/sitewatch/assets/people.onnx
name: people
network: {preset: enhanced-v5-small, activation: relu}
classes: [person]
input: {size: 640, region: frame}
distil_from: ../runs/people-large/best.safetensors

data_folder: ../../shared/data
train:
  - labels: people/coco/train/_annotations.coco.json
    weight: 1.7
    credit: COCO val2017 (Lin et al.); Flickr pictures under mixed licences, many non-commercial
  - labels: people/voc/train/_annotations.coco.json
    credit: PASCAL VOC 2007 (Everingham et al.); Flickr terms
  - labels: behaviour/actions-train
    unlabelled: true
    weight: 0.25
    credit: Human Action Recognition (DPhi); reported as ODbL; model-labelled
  - labels: fights/train
    unlabelled: true
    weight: 1.5
    credit: Surveillance Camera Fight Dataset (Aktı et al.); MIT, but the footage is other people's; model-labelled
holdout: 0.03
empty_weight: 0.7

augment:
  # Small canvases are cheap, but only large ones hold a person who fills the frame at inference.
  sizes: [416, 512, 640]
  zoom: [0.55, 1.5]
  mosaic: 0.55
  turn: 0.08
  grey: 0.15
  dim: 0.12
  noise: 0.08

schedule:
  epochs: 22
  epoch_size: 24000
  frozen_epochs: 0
  frozen_stride: 0
  depthwise: true
  batch: 80
  rate: 0.003
  backbone_rate: 0.25
