# The shipped appearance model. Remake it with:
#   sitewatch train recipes/appearance.yaml --out runs/appearance --export src/sitewatch/assets/appearance.onnx
name: appearance
network: appearance

data_folder: ../../shared/data
train:
  - labels: people/coco/train/_annotations.coco.json
    crops: person
    credit: COCO val2017 (Lin et al.); Flickr pictures under mixed licences, many non-commercial
  - labels: people/voc/train/_annotations.coco.json
    crops: person
    credit: PASCAL VOC 2007 (Everingham et al.); Flickr terms
steps: 700
