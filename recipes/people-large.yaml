# The large people detector that the shipped one is distilled from. It is too slow to ship, and needs a GPU to train:
#   sitewatch train recipes/people-large.yaml --out runs/people-large
name: people-large
network: {family: enhanced-v5, backbone: convnext_tiny.fb_in22k_ft_in1k, widths: [64, 128, 192, 256]}
classes: [person]
input: {size: 640, region: frame}

data_folder: ../../shared/data
train:
  - labels: people/coco/train/_annotations.coco.json
    weight: 1.7
    credit: COCO val2017 (Lin et al.); Flickr pictures under mixed licences, many non-commercial
  - labels: people/voc/train/_annotations.coco.json
    credit: PASCAL VOC 2007 (Everingham et al.); Flickr terms
holdout: 0.03
empty_weight: 0.6

augment:
  sizes: [416, 512, 640]
  zoom: [0.55, 1.5]
  mosaic: 0.55
  turn: 0.08
  grey: 0.15
  dim: 0.12
  noise: 0.08

schedule:
  epochs: 4
  epoch_size: 28000
  frozen_epochs: 0
  frozen_stride: 4
  batch: 56
  rate: 0.002
  backbone_rate: 0.04
