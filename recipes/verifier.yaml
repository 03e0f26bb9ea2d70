# The verifier, which is SigLIP's image encoder and the vectors of these sentences. Remake both files with:
#   sitewatch train recipes/verifier.yaml --out src/sitewatch/assets
# An encoder that is already there is kept, so delete verifier.onnx first to remake that too, which calls for a GPU.
network: verifier
model: google/siglip-base-patch16-224

# The encoder starts with 196 tokens and merges them, and learns to give the published encoder's vectors all the same.
tokens: [188, 172, 152, 132, 116, 104, 96, 88, 80, 76, 72, 68]
steps: 1732
data_folder: ../../shared/data
train:
  - {labels: people/coco/train/_annotations.coco.json, crops: person, weight: 2}
  - {labels: people/voc/train/_annotations.coco.json, crops: person, weight: 1.5}
  - {labels: behaviour/boxes/dms/train/images, unlabelled: true, weight: 0.5}
  - {labels: behaviour/boxes/phone-hcl/train/images, unlabelled: true, weight: 0.5}
  - {labels: behaviour/boxes/smoke-aurora/train/images, unlabelled: true}
  - {labels: behaviour/boxes/smoke-huyhoc/images/train, unlabelled: true}
  - {labels: behaviour/actions-train, unlabelled: true}
  - {labels: fights/train, unlabelled: true, weight: 4}

# A sentence with SOMEONE is asked once for each of these. SigLIP prefers the more exact subject, so a subject that only
# some sentences had would decide the answer.
subjects: [a person, a man, a woman]

questions:
  behaviour:
    drink:
    - SOMEONE drinking from a bottle
    - SOMEONE drinking from a cup
    - SOMEONE drinking from a glass
    - SOMEONE drinking from a can
    - SOMEONE taking a sip of a drink
    phone:
    - SOMEONE talking on a mobile phone
    - SOMEONE talking on the telephone
    - SOMEONE holding a phone to their ear
    - SOMEONE texting on a smartphone
    - SOMEONE looking at their phone
    - hands holding a smartphone
    - SOMEONE using a cell phone
    smoke:
    - SOMEONE smoking a cigarette
    - SOMEONE with a cigarette in their mouth
    - a hand holding a cigarette
    - SOMEONE lighting a cigarette
    - SOMEONE smoking a cigar
    - SOMEONE vaping
    other:
    - SOMEONE standing
    - SOMEONE walking
    - SOMEONE sitting
    - SOMEONE waving
    - SOMEONE clapping
    - SOMEONE reading
    - SOMEONE eating
    - SOMEONE talking
    - SOMEONE writing
    - SOMEONE working
    - SOMEONE seen from behind
    - SOMEONE looking down
    - SOMEONE
    - SOMEONE touching their face
    - SOMEONE with a hand on their chin
    - SOMEONE scratching their head
    - SOMEONE wearing a face mask
    - SOMEONE using a laptop
    - SOMEONE carrying a bag
    - SOMEONE packing a bag
    - SOMEONE holding a box
    - SOMEONE holding a bottle
    - SOMEONE holding a cup
    - SOMEONE reading the label of a product
    - SOMEONE examining a small object
    - SOMEONE holding a tool
    - SOMEONE holding a wallet
    - SOMEONE holding a remote control
    - SOMEONE taking a photo with a camera
    - a hand holding a bottle
    - a hand holding a small box
    - empty hands
    - a face
    - a chair
    - things on a table
    - a blurry picture
    - SOMEONE with a face mask pulled down under their chin
    - SOMEONE putting something in their pocket
    - SOMEONE holding clothes
    - SOMEONE with empty hands
    - SOMEONE with a face mask hanging from their ear
    - SOMEONE wearing earphones
    - SOMEONE looking into a bag

  # Whether the crop of an upper body shows anything that a behaviour could be seen in.
  view:
    visible:
    - a face
    - the face of a person
    - the head and shoulders of a person
    - the back of a person's head
    - a person
    - a person's hands
    - a hand holding something
    - a person doing something
    - a person on the phone
    - a person smoking
    - a person drinking
    hidden:
    - a sleeve
    - a piece of fabric
    - an elbow
    - legs
    - shoes
    - a chair
    - a wall
    - an empty room

  # Whether a track of which the people detector is unsure is a person.
  person:
    person:
    - a person
    - a person walking
    - a person sitting
    - a person crouching
    - a person crawling
    - a person lying on the ground
    - a person riding a bicycle
    - a child
    - a blurry picture of a person
    - a pedestrian on a security camera
    - a person behind something
    - a person with a dog
    other:
    - a dog
    - a cat
    - a bird
    - a horse
    - a cow
    - a deer
    - a fox
    - a tripod
    - a traffic cone
    - a fire hydrant
    - a rubbish bin
    - a bush
    - a chair
    - a car

  # What moves where no person does.
  mover:
    notable:
    - a person
    - people running
    - a crowd
    - a cyclist
    - a car
    - a van
    - a truck
    - a golf cart
    - a forklift
    - a motorcycle
    - a blurry picture of a vehicle
    - a security camera picture of pedestrians
    - a falling box
    - fire
    - smoke
    nuisance:
    - a patch of light on the ground
    - a beam of light
    - a shadow on the ground
    - an empty lawn
    - an empty road
    - an empty room
    - a wall
    - a dog
    - a cat
    - a bird
    - an insect
    - a spider web
    - rain
    - snow
    - leaves of a tree
    - a flag
