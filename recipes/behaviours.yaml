# The shipped behaviour model. Remake it with:
#   sitewatch train recipes/behaviours.yaml --out runs/behaviours --export src/sitewatch/assets/behaviours.onnx
name: behaviours
network: tacr-small
classes: [drink, face, phone, smoke]
input: {size: 256, region: person}

data_folder: ../../shared/data
train:
  - labels: behaviour/boxes/dms/data.yaml
    classes: {drinking: drink, face: face, phone_call: phone, smoking: smoke}
    weight: 5
    credit: dms (Roboflow Universe, yolov7dms); CC BY 4.0
  - labels: behaviour/boxes/phone-hcl/data.yaml
    classes: {Cellphone_calling: phone, Cellphone_texting: phone}
    absent: [smoke]
    weight: 1.5
    credit: Seat belt and cell phone detection (Roboflow Universe, HCL Technologies); CC BY 4.0
  - &aurora
    labels: behaviour/boxes/smoke-aurora/data.yaml
    classes: {smoking: smoke}
    absent: [drink, phone]
    rebox: true
    credit: somking (Roboflow Universe, aurora-d8b4o); public domain
  - {<<: *aurora, split: val}
  - labels: behaviour/boxes/smoke-huyhoc/dataset.yaml
    classes: {smoking: smoke}
    absent: [drink, phone]
    rebox: true
    weight: 1.3
    credit: smoking-detection (Huyhoclaptrinh); MIT
  - labels: behaviour/actions-train
    classes: {calling: phone, texting: phone, drinking: drink}
    absent: [smoke]
    find_people: true
    weight: 1.3
    credit: Human Action Recognition (DPhi); reported as ODbL
  - labels: people/coco/train/_annotations.coco.json
    crops: person
    classes: {cell phone: phone, bottle: drink, cup: drink, wine glass: drink}
    absent: [smoke]
    credit: COCO val2017 (Lin et al.); Flickr pictures under mixed licences, many non-commercial
  - labels: people/voc/train/_annotations.coco.json
    crops: person
    absent: [drink, phone, smoke]
    weight: 0.7
    credit: PASCAL VOC 2007 (Everingham et al.); Flickr terms
  - labels: fights/train
    labelled_by: facebook/detr-resnet-50
    crops: person
    absent: [drink, phone, smoke]
    weight: 3
    credit: Surveillance Camera Fight Dataset (Aktı et al.); MIT, but the footage is other people's; model-labelled by DETR
holdout: 0.1
empty_weight: 0.8

teacher: {model: facebook/dinov2-small, classes: [drink, phone, smoke], innocent_step: 4}
verifier: true

augment:
  # The positives are mostly close-ups, and the negatives whole upper bodies. Size must not give the answer away.
  zoom: [0.5, 1.3]
  mosaic: 0
  stretch: 0.3
  rotate: 15
  grey: 0.2
  dim: 0.2
  blur: 0.5
  noise: 0.15
  compress: 0.35

schedule:
  epochs: 11
  frozen_epochs: 0
