# A scripted model: one reply for each pass.
- We sell bread, and also other things that are baked.
- Up before you are.
