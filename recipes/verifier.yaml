# The verifier, which is SigLIP's image encoder and the vectors of these sentences. Remake both files with:
#   sitewatch train recipes/verifier.yaml --out src/sitewatch/assets
# An encoder that is already there is kept, so delete verifier.onnx first to remake that too.
network: verifier
model: google/siglip-base-patch16-224

questions:
  behaviour:
    drink:
    - a person drinking from a bottle
    - a person drinking from a cup
    - a person drinking from a glass
    - a person drinking from a can
    - a person taking a sip of a drink
    phone:
    - a person talking on a mobile phone
    - a person talking on the telephone
    - a person holding a phone to their ear
    - a person texting on a smartphone
    - a person looking at their phone
    - hands holding a smartphone
    smoke:
    - a person smoking a cigarette
    - a person with a cigarette in their mouth
    - a hand holding a cigarette
    - a person lighting a cigarette
    - a person smoking a cigar
    - a person vaping
    other:
    - a person standing
    - a person walking
    - a person sitting
    - a person waving
    - a person clapping
    - a person reading
    - a person eating
    - a person talking
    - a person writing
    - a person working
    - a person seen from behind
    - a person looking down
    - a person
    - a person touching their face
    - a person with a hand on their chin
    - a person scratching their head
    - a person wearing a face mask
    - a person using a laptop
    - a person carrying a bag
    - a person packing a bag
    - a person holding a box
    - a person holding a bottle
    - a person holding a cup
    - a person reading the label of a product
    - a person examining a small object
    - a person holding a tool
    - a person holding a wallet
    - a person holding a remote control
    - a person taking a photo with a camera
    - a hand holding a bottle
    - a hand holding a small box
    - empty hands
    - a face
    - a shirt
    - a sleeve
    - a chair
    - things on a table
    - a blurry picture
    - a person with a face mask pulled down under their chin
    - a person putting something in their pocket
    - a person holding clothes
    - a person with empty hands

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
