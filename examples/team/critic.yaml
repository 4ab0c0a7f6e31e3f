# A scripted model: one reply for each pass.
- It is too long.
- Approved.
