# For each description, the clips of everyday/goods-* that show such a person anywhere in the picture.
# Model-labelled from three frames of each clip, before any ranking was seen.
# The method was chosen on these descriptions, so their figure flatters it.
a man in a striped t-shirt: n11 n70 n71 n75 n76 n80 n85 n86 s01 s16 s20 s25 s80 s81 s85
a man in a purple shirt: n06 n20 n46 n50 n61 n69 s14 s15 s21 s22 s55 s71
a man in a checked shirt: n11 n20 n46 n50 n61 n85 n86 s06 s21 s35 s36 s46 s55
a man in a white shirt: n56 n60 n61 s61 s65 s66 s70
a man in a green shirt: n15 n40 n41 s06 s26 s41 s46 s51
a man in a red shirt: n15 n40 n41 s41
a man in grey trousers: n26 n56 n60 n61 s31 s61 s65 s66 s70
a person wearing a face mask: n40 s06 s26 s36 s46 s51
a person with a backpack: n69 n70 n71 s06 s14 s16 s22 s26 s31 s35 s36 s46 s51 s55 s61 s71 s80 s81 s85
a person with a blue bag: n69 n70 n71 s14 s16 s22 s31 s35 s36 s55 s61 s71 s80 s81 s85
a person with a black backpack: s06 s26 s46 s51
a man in a striped t-shirt with a blue bag: n70 n71 s16 s80 s81 s85
a man in a purple shirt with a bag: n69 s14 s22 s55 s71
---
# Other wordings, labelled from the same frames after the crops were chosen. They were in view for the re-ranking.
someone in blue jeans: n06 n11 n15 n30 n40 n41 n69 n70 n71 n75 n76 n80 n86 s01 s06 s14 s15 s16 s20 s22 s25 s35 s36 s41 s46 s71 s80 s81 s85
man wearing a plaid shirt: n11 n20 n46 n50 n61 n85 n86 s06 s21 s35 s36 s46 s55
orange shirt: n15 n40 n41 s41
a navy and white striped top: n11 n70 n71 n75 n76 n80 n85 n86 s01 s16 s20 s25 s80 s81 s85
a guy carrying a rucksack: n46 n69 n70 n71 s06 s14 s16 s22 s26 s31 s35 s36 s46 s51 s55 s61 s71 s80 s81 s85
a person in a white shirt and dark trousers: n56 n60 n61 s61 s65 s66 s70
a man in a plain dark purple shirt: n06 n69 s14 s15 s22 s71
green shirt and black trousers: n15 n40 n41 s06 s26 s41 s46 s51
