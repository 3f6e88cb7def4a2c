# Model-written wordings of Albayrak's tasks that glance was not trained on.
# Use: zoo eval glance --data DATA/albayrak --prompts benchmarks/paraphrases.yaml
count the people:
  - How many people do you see?
  - Tell me the number of persons present
  - Count how many folks are in the shot
  - Get a total of everybody here
  - What is the headcount?
judge the emotion:
  - What emotion is being expressed?
  - Work out how everybody is feeling
  - Do they look cheerful or upset?
  - Describe their mood
  - Figure out the feelings on their faces
identify the action:
  - What activity is this?
  - Tell me what the man is doing
  - Describe what is going on
  - Which event is under way?
  - Recognise what they are engaged in
free viewing:
  - Simply view the photo
  - Look at whatever you want
  - Have a casual look
  - View it with no particular aim
  - Freely inspect the scene
