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

  # Whether someone who has gone down is on the floor.
  posture:
    floor:
    - SOMEONE lying on the floor
    - SOMEONE lying on the ground
    - SOMEONE lying on their back on the floor
    - SOMEONE lying face down on the floor
    - SOMEONE who has fallen down on the floor
    - SOMEONE collapsed unconscious on the ground
    - SOMEONE lying on a mat on the floor
    - the legs of a person lying on the floor
    other:
    - SOMEONE standing
    - SOMEONE walking
    - SOMEONE sitting on a chair
    - SOMEONE sitting at a table
    - SOMEONE sitting on the floor
    - SOMEONE sitting on a bed
    - SOMEONE kneeling on the floor
    - SOMEONE crouching
    - SOMEONE squatting
    - SOMEONE bending over
    - SOMEONE picking something up from the floor
    - SOMEONE lying on a sofa
    - SOMEONE sleeping on a couch
    - SOMEONE lying in bed
    - SOMEONE lying on a bench
    - SOMEONE riding a bicycle
    - the head and shoulders of a person
    - the legs of a standing person
    - people walking
    - a security camera picture of pedestrians
    - an empty floor
    - an empty room
    - an empty road
    - a shadow on the ground
    - a bag on the floor
    - a box on the floor
    - a pile of clothes
    - a dog lying on the floor
    - a chair
    - a car
    - a blurry picture

  # This and the next two compare each answer's mean vector. First, whether the top of a person's box shows their head.
  head:
    visible:
    - a person's head
    - a person's face
    - a person's hair
    - the back of a person's head
    - a person's head in profile
    - a person's head in a hard hat
    - a person's head in a hat
    - a person's head and shoulders
    - a portrait of a person
    - a blurry picture of a face
    hidden:
    - a person's chest
    - a person's torso
    - a person's waist
    - a person's arm
    - a person's hands
    - a person's legs
    - a person's feet
    - a person seen from the neck down
    - a close-up of a person's clothes
    - a blurry picture of legs

  # Both answers name workers, so that the setting does not decide.
  no-helmet:
    without:
    - SOMEONE with a bare head
    - SOMEONE with short hair
    - SOMEONE with long hair
    - SOMEONE with dark hair
    - SOMEONE who is bald
    - SOMEONE wearing a baseball cap
    - SOMEONE wearing a woolly hat
    - SOMEONE wearing a hood
    - SOMEONE wearing a headscarf
    - SOMEONE wearing a sun hat
    - the back of a head with hair
    - a construction worker with a bare head
    - a construction worker with short hair
    - a construction worker wearing a baseball cap
    - a builder with a bare head
    - a builder with short hair
    - a builder wearing a baseball cap
    - a factory worker with a bare head
    - a factory worker with short hair
    - a factory worker wearing a baseball cap
    with:
    - SOMEONE wearing a hard hat
    - SOMEONE wearing a safety helmet
    - SOMEONE wearing a white hard hat
    - SOMEONE wearing a yellow hard hat
    - SOMEONE wearing a red hard hat
    - SOMEONE wearing a blue hard hat
    - SOMEONE wearing an orange hard hat
    - a construction worker wearing a hard hat
    - a builder wearing a hard hat
    - a factory worker wearing a hard hat

  no-vest:
    without:
    - SOMEONE wearing a shirt
    - SOMEONE wearing a t-shirt
    - SOMEONE wearing a jacket
    - SOMEONE wearing a coat
    - SOMEONE wearing a suit
    - SOMEONE wearing a sweater
    - SOMEONE wearing overalls
    - SOMEONE wearing a work uniform
    - SOMEONE wearing a hard hat and a shirt
    - SOMEONE wearing a hard hat and a jacket
    - SOMEONE wearing a hard hat and overalls
    with:
    - SOMEONE wearing a high-visibility safety vest
    - SOMEONE wearing a reflective vest
    - SOMEONE wearing an orange safety vest
    - SOMEONE wearing a yellow safety vest
    - SOMEONE wearing a high-visibility jacket with reflective stripes
    - SOMEONE wearing a hard hat and a reflective vest

  # A user's own phrase is measured against the average of these.
  ordinary:
    ordinary:
    - SOMEONE
    - SOMEONE standing
    - SOMEONE standing in a room
    - SOMEONE standing outdoors
    - SOMEONE walking
    - SOMEONE walking down a street
    - SOMEONE walking down a corridor
    - SOMEONE sitting
    - SOMEONE sitting at a table
    - SOMEONE bending over
    - SOMEONE kneeling
    - SOMEONE reaching for something
    - SOMEONE talking
    - SOMEONE looking down
    - SOMEONE seen from behind
    - SOMEONE holding something
    - SOMEONE carrying a bag
    - SOMEONE shopping
    - SOMEONE exercising
    - SOMEONE on a security camera
    - a group of people
    - a blurry picture of a person
    - a face
    - a room
    - things on a table

  # Whether people who move erratically are fighting.
  fight:
    fight:
    - people fighting
    - two men fighting
    - two women fighting
    - a man punching another man
    - a person kicking another person
    - people wrestling and grappling
    - a violent assault
    - a brawl
    - a security camera picture of a fight
    - a security camera picture of someone being attacked
    calm:
    - people walking
    - people standing and talking
    - two men talking
    - two women talking
    - a man walking
    - a person standing
    - people sitting
    - people working
    - people shopping
    - people greeting each other
    - a person exercising
    - a security camera picture of people walking
    - a security camera picture of people waiting
    - a security camera picture of a person

  # It takes two to fight, and in a brawl the detector cannot count them. This compares each answer's mean vector.
  company:
    several:
    - two people
    - two men
    - several people close together
    - a group of people
    - a security camera picture of two people
    alone:
    - one person
    - one man
    - a person alone
    - a single person
    - a security camera picture of one person
