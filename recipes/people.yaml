# The shipped people detector. Remake it with:
#   sitewatch train recipes/people.yaml --out runs/people --export src/sitewatch/assets/people.onnx
name: people
network: enhanced-v5-small
classes: [person]
input: {size: 640, region: frame}

data_folder: ../../shared/data
train:
  - labels: people/coco/train/_annotations.coco.json
    weight: 1.5
    credit: COCO val2017 (Lin et al.); Flickr pictures under mixed licences, many non-commercial
  - labels: people/voc/train/_annotations.coco.json
    credit: PASCAL VOC 2007 (Everingham et al.); Flickr terms
holdout: 0.03
empty_weight: 0.4

augment:
  # Small canvases are cheap, but only large ones hold a person who fills the frame at inference.
  sizes: [352, 384, 416, 448, 512, 576, 640]
  zoom: [0.7, 1.4]
  mosaic: 0.4

schedule:
  epochs: 17
  batch: 14
